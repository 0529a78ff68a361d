import { keyOfTick } from '../../core/time/answers.js';
import { ticksAfter } from '../../core/time/timetable.js';
import { formatInZone } from '../../core/time/zone.js';
import type { DagSpec } from '../../model/spec.js';
import { iso } from '../../model/time.js';

const PREVIEWED = 3;

export interface SchedulePreview {
  timezone: string;
  /** Empty once the schedule has ended. */
  nextTicks: { at: string; interval: { start: string; end: string } | null; partition: string | null }[];
}

export function previewOf({ schedule, partition }: DagSpec, now: number): SchedulePreview | null {
  if (!schedule) return null;
  return {
    timezone: schedule.timezone,
    nextTicks: ticksAfter(schedule, now, PREVIEWED).map(({ at, logical }) => ({
      at: iso(at),
      interval: schedule.dataInterval ? { start: iso(logical), end: iso(at) } : null,
      partition: keyOfTick(logical, partition) ?? null,
    })),
  };
}

export function previewLines(dag: string, { timezone, nextTicks }: SchedulePreview): string[] {
  if (nextTicks.length === 0) return [`The schedule of ${dag} has ended: it has no more ticks.`];
  const lines = nextTicks.map(({ at, interval, partition }) => {
    const weekday = new Date(at).toLocaleDateString('en-US', { weekday: 'short', timeZone: timezone });
    const since = interval ? `  for the interval from ${zoned(interval.start, timezone)}` : '';
    return `  ${weekday} ${zoned(at, timezone)}${since}${partition ? `  key ${partition}` : ''}`;
  });
  const end = nextTicks.length < PREVIEWED ? ['  Then its schedule ends.'] : [];
  return [`Next ticks of ${dag}, in ${timezone}:`, ...lines, ...end];
}

export function zoned(at: string, zone: string): string {
  return formatInZone(Date.parse(at), zone);
}
