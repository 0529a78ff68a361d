import type { Slot } from '../../model/backfill.js';
import type { SlotsAnswer, SlotsQuestion, TicksAnswer, TicksQuestion } from '../../model/questions.js';
import type { PartitionSpec, Tick } from '../../model/schedule.js';
import { keyAt, keyOf } from './keys.js';
import { ticksAfter, ticksBefore } from './timetable.js';

const TICKS_AT_ONCE = 32;
const SLOTS_AT_ONCE = 32;
/** Skipped ticks are only counted, and only this far. */
const MOST_COUNTED = 10_000;

export function keyOfTick(logical: number, partition: PartitionSpec | undefined): string | undefined {
  return typeof partition === 'object'
    ? keyAt(logical, partition.grain, partition.timezone, partition.offset)
    : undefined;
}

function withKey(tick: Tick, partition: PartitionSpec | undefined): Tick {
  const key = keyOfTick(tick.logical, partition);
  return key === undefined ? tick : { ...tick, key };
}

export function answerTicks({ schedule, partition, after, skipTo }: TicksQuestion): TicksAnswer {
  let ticks = ticksAfter(schedule, after, TICKS_AT_ONCE);
  let skipped = 0;
  if (skipTo !== undefined && (ticks.at(-1)?.at ?? skipTo) < skipTo) {
    const [latest] = ticksBefore(schedule, skipTo + 1, 1) as [Tick];
    skipped = ticksAfter(schedule, after, MOST_COUNTED).filter(({ at }) => at < latest.at).length;
    ticks = ticksAfter(schedule, latest.at - 1, TICKS_AT_ONCE);
  }
  return { ticks: ticks.map((tick) => withKey(tick, partition)), skipped, done: ticks.length < TICKS_AT_ONCE };
}

export function answerSlots({
  range,
  partition,
  newestFirst,
  next,
}: Omit<SlotsQuestion, 'type' | 'backfill'>): SlotsAnswer {
  const inRange = (position: number): boolean => position >= range.from && position <= range.to;
  let slots: Slot[];
  if (range.by === 'tick') {
    const ticks = newestFirst
      ? ticksBefore(range.schedule, next + 1, SLOTS_AT_ONCE)
      : ticksAfter(range.schedule, next - 1, SLOTS_AT_ONCE);
    slots = ticks
      .filter(({ at }) => inRange(at))
      .map((tick) => ({ position: tick.at, tick, key: keyOfTick(tick.logical, partition) }));
  } else {
    const nameOf = (position: number): string | undefined =>
      range.by === 'list'
        ? range.keys[position]
        : typeof partition === 'object'
          ? keyOf(position, partition.grain, partition.timezone)
          : undefined;
    const positions = Array.from({ length: SLOTS_AT_ONCE }, (_, index) => next + (newestFirst ? -index : index));
    slots = positions.filter(inRange).map((position) => ({ position, key: nameOf(position) }));
  }
  return { slots, done: slots.length < SLOTS_AT_ONCE };
}
