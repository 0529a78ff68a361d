import type { ScheduleSpec, Tick } from '../../model/schedule.js';
import { type Grid, gridOf } from './grid.js';
import { dayAt, startOfDay } from './offsets.js';
import { parseDay } from './zone.js';

const FIRST = Date.parse('0001-01-01T00:00Z');
const LAST = Date.parse('9999-12-31T00:00Z');

/** Each point of the grid is one tick: the start of its interval with `dataInterval: true`, otherwise its due time. */
interface Timetable {
  grid: Grid;
  /** The grid without the points that `except` removes. */
  kept: Grid;
  first: number;
  last: number;
  tick(point: number, next: number): Tick;
}

function withoutDays(grid: Grid, { except = [], timezone }: ScheduleSpec, length: number): Grid {
  if (except.length === 0) return grid;
  const days = new Set(except.map(parseDay));
  const skip = (from: number, pass: (day: number) => number): number => {
    for (let point = from; ; ) {
      const day = dayAt(point - length, timezone);
      if (!days.has(day)) return point;
      point = pass(day);
    }
  };
  return {
    after: (at) => skip(grid.after(at), (day) => grid.after(startOfDay(day + 1, timezone) + length - 1)),
    before: (at) => skip(grid.before(at), (day) => grid.before(startOfDay(day, timezone) + length)),
  };
}

function timetableOf(spec: ScheduleSpec): Timetable {
  const grid = gridOf(spec);
  const length = typeof spec.dataInterval === 'number' ? spec.dataInterval : 0;
  return {
    grid,
    kept: withoutDays(grid, spec, length),
    first: Math.max(spec.start ?? FIRST, FIRST),
    last: Math.min(spec.end ?? LAST, LAST),
    tick: (point, next) => ({
      at: spec.dataInterval === true ? grid.after(point) : point,
      logical: point - length,
      until: next - length,
    }),
  };
}

/** Up to `limit` ticks that are due after `after`, oldest first. */
export function ticksAfter(spec: ScheduleSpec, after: number, limit: number): Tick[] {
  if (!(after < LAST)) return [];
  const { grid, kept, first, last, tick } = timetableOf(spec);
  const from = Math.max(Math.floor(after), first - 1);
  const passed = spec.dataInterval === true ? grid.before(from + 1) - 1 : from;
  const ticks: Tick[] = [];
  for (let point = kept.after(Math.max(passed, first - 1)); point <= last && ticks.length < limit; ) {
    const next = kept.after(point);
    ticks.push(tick(point, next));
    point = next;
  }
  return ticks;
}

/** Up to `limit` ticks that are due before `before`, newest first. */
export function ticksBefore(spec: ScheduleSpec, before: number, limit: number): Tick[] {
  if (!(before > FIRST)) return [];
  const { grid, kept, first, last, tick } = timetableOf(spec);
  const bound = spec.dataInterval === true && before <= LAST ? grid.before(before) : before;
  const ticks: Tick[] = [];
  let point = kept.before(Math.min(bound, last + 1));
  for (let next = kept.after(point); point >= first && ticks.length < limit; ) {
    ticks.push(tick(point, next));
    [point, next] = [kept.before(point), point];
  }
  return ticks;
}
