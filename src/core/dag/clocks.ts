import { canonical, hash } from '../../model/json.js';
import type { TicksAnswer, TicksQuestion } from '../../model/questions.js';
import type { ScheduleSpec, Tick } from '../../model/schedule.js';
import type { DagSpec } from '../../model/spec.js';
import { expectClock } from './expect.js';
import type { Clock, DagState } from './state.js';

export const SCHEDULE = 'schedule';
export const RESET = 'reset';

/** An `expect` with `every` counts from `since`, when it was deployed. */
function schedulesOf(spec: DagSpec, since: (name: string) => number): Map<string, ScheduleSpec> {
  const schedules = new Map<string, ScheduleSpec>();
  if (spec.schedule) schedules.set(SCHEDULE, spec.schedule);
  if (spec.resetAt) schedules.set(RESET, spec.resetAt);
  for (const [index, rule] of spec.expect?.entries() ?? []) {
    const name = expectClock(index);
    schedules.set(name, 'by' in rule ? rule.by : { every: rule.every, timezone: 'UTC', start: since(name) });
  }
  return schedules;
}

/** Sets the clocks by a spec that was deployed at `at`. A new or edited one fires no past tick, with two exceptions. */
export function setClocks(state: DagState, at: number): void {
  const { spec, clocks: before } = state;
  state.clocks = {};
  for (const [name, schedule] of schedulesOf(spec, () => 0)) {
    const source = hash(canonical([schedule, name === SCHEDULE && spec.partition]), 12);
    const old = before[name];
    let cursor = at;
    if (name === SCHEDULE && !old && schedule.start !== undefined) cursor = Math.min(schedule.start - 1, at);
    if (name === SCHEDULE && spec.catchup && old)
      cursor = Math.min(old.ahead[0] ? old.ahead[0].at - 1 : old.done ? at : old.cursor, at);
    state.clocks[name] = old?.source === source ? old : { source, since: at, cursor, ahead: [] };
  }
  for (const name of Object.keys(state.expectations)) if (!state.clocks[name]) delete state.expectations[name];
}

/** Two ticks ahead are needed, to tell whether the first is still the latest. */
export function needsTicks({ ahead, done }: Clock): boolean {
  return !done && ahead.length < 2;
}

export function ticksQuestion(state: DagState, now: number): TicksQuestion | null {
  const [name, clock] = Object.entries(state.clocks).find(([, each]) => needsTicks(each)) ?? [];
  if (name === undefined || !clock) return null;
  const { spec } = state;
  const skips = name === SCHEDULE ? !spec.catchup : name !== RESET;
  return {
    type: 'ticks',
    clock: name,
    schedule: schedulesOf(spec, () => clock.since).get(name) as ScheduleSpec,
    partition: name === SCHEDULE ? spec.partition : undefined,
    after: clock.cursor,
    skipTo: skips ? now : undefined,
  };
}

export function markTicks(state: DagState, question: TicksQuestion, { ticks, skipped, done }: TicksAnswer): void {
  const clock = state.clocks[question.clock];
  if (clock?.cursor !== question.after) return;
  const wasPaused = state.pause !== null && (state.pause.until ?? Number.POSITIVE_INFINITY) > question.after;
  if (question.clock === SCHEDULE && question.after >= clock.since && !wasPaused) state.missed.count += skipped;
  clock.ahead.push(...ticks);
  clock.cursor = ticks.at(-1)?.at ?? clock.cursor;
  if (done) clock.done = true;
}

/** Whether the tick after this one, which has just left `clock`, is due too. One past the schedule's end counts. */
export function isSuperseded(clock: Clock, tick: Tick, now: number): boolean {
  return (clock.ahead[0]?.at ?? tick.until + tick.at - tick.logical) <= now;
}
