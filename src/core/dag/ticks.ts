import { stamp } from '../../model/ids.js';
import type { Tick } from '../../model/schedule.js';
import { NO_KEY } from '../sieve.js';
import { isSuperseded, SCHEDULE } from './clocks.js';
import { canOpen, gateAt, gateFor } from './gates.js';
import { review } from './review.js';
import { enqueue, hasQueueRoom, runOf, runOfGate } from './runs.js';
import { type Clock, type DagState, isPaused } from './state.js';

/** With catch-up, further ticks stay in the timetable, so that a year of them takes no more state than a day. */
const QUEUED_TICKS = 32;

/** The schedule's next tick, unless catch-up has to leave it for later. */
export function nextTick(state: DagState): Tick | undefined {
  const { spec, queue } = state;
  const tick = state.clocks[SCHEDULE]?.ahead[0];
  if (!tick || !spec.catchup) return tick;
  if (!spec.waitFor) return queue.length < QUEUED_TICKS ? tick : undefined;
  const key = tick.key ?? NO_KEY;
  const gate = gateAt(state, key);
  return (gate ? !gate.tick : key === NO_KEY || canOpen(state)) ? tick : undefined;
}

export function fireTick(state: DagState, now: number): void {
  const { spec } = state;
  const clock = state.clocks[SCHEDULE] as Clock;
  const { watch, ...tick } = clock.ahead.shift() as Clock['ahead'][number];
  if (!spec.catchup) {
    endWait(state);
    if (isPaused(state)) return;
    if (isSuperseded(clock, tick, now)) {
      if (tick.at > clock.since) miss(state, tick.logical);
      return;
    }
  }
  if (spec.waitFor) {
    state.tickKey = tick.key ?? NO_KEY;
    const gate = gateFor(state, state.tickKey);
    Object.assign(gate, { tick }, watch && { watch });
    review(state, state.tickKey, gate, true);
    return;
  }
  const dueAt = Math.max(tick.at, clock.since);
  const run = runOf(state, { id: `tick-${stamp(tick.logical)}`, cause: 'tick', dueAt, partition: tick.key }, tick);
  const behind = spec.catchup ? -1 : state.queue.findIndex(({ cause }) => cause === 'tick');
  const [replaced] = behind === -1 ? [] : state.queue.splice(behind, 1);
  if (replaced) {
    // The latest tick takes the place of the one that never got a slot, and the wait so far counts as its own.
    miss(state, replaced.logical as number);
    const fired = replaced.watch?.fired.filter(([index]) => spec.deadlines?.[index]?.from !== 'logicalDate');
    Object.assign(run, { dueAt: replaced.dueAt }, fired && { watch: { ...replaced.watch, fired } });
  }
  enqueue(state, run);
}

/** Without catch-up, a tick waits until the next. If it only lacks a slot by then, it keeps its events and queues. */
function endWait(state: DagState): void {
  const { tickKey: key = NO_KEY } = state;
  const gate = gateAt(state, key);
  if (!gate?.tick) return;
  if (gate.metAt !== undefined && !isPaused(state) && hasQueueRoom(state)) enqueue(state, runOfGate(state, key, gate));
  else {
    miss(state, gate.tick.logical);
    delete gate.tick;
    review(state, key, gate, true);
  }
}

function miss(state: DagState, logical: number): void {
  state.missed = { count: state.missed.count + 1, last: logical };
}
