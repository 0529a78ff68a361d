import { listOf } from '../../core/base/words.js';
import { ticksAfter } from '../../core/time/timetable.js';
import { compileSchedule, cron, every } from '../../define/dags/schedule.js';
import { invalid, show } from '../../model/base/errors.js';
import { DAY, HOUR, iso, MINUTE, SECOND } from '../../model/base/time.js';
import { ONCE, type ScheduleSpec } from '../../model/dags/schedule.js';
import type { Bounds } from '../client/definitions.js';
import type { AirflowDag } from './inventory.js';
import { differs, type Note, unlessRefused } from './notes.js';

type Rule = { crons: string[] } | { every: number };
type Interval = NonNullable<AirflowDag['next']>;

const BUILT_IN =
  /^(?:(?:MultipleCron|Cron|Delta)Trigger|(?:Cron|Delta)DataInterval|Events|Once|Null|Continuous)Timetable$/;
const UNITS: Record<string, number> = { days: DAY, hours: HOUR, minutes: MINUTE, seconds: SECOND, microseconds: 1e-3 };

/** Whether a timetable waits for assets, and the summary of its times. */
export function splitSummary(summary = 'None'): { assets: boolean; time?: string } {
  const [, prefix, time = 'None'] = /^(Asset(?:$| or ))?(.+)?$/s.exec(summary) ?? [];
  return { assets: prefix !== undefined, time: time === 'None' ? undefined : time };
}

/**
 * The schedule with that summary. It throws unless the result has Airflow's next run among its ticks.
 * `assumedZone` is tried before Airflow's default, for a DAG whose file does not settle its zone.
 */
export function toSchedule(summary: string, dag: AirflowDag, notes: Note[], assumedZone?: string): ScheduleSpec {
  const rule = ruleOf(summary);
  const custom = dag.declaration?.timetables.find((name) => !BUILT_IN.test(name));
  if (custom) throw invalid(`its file uses ${custom}, which is not one of Airflow's own timetables.`);
  const { next } = dag;
  if (!next) {
    const cause = summary === ONCE ? 'it has had its one run' : 'its end date may have passed';
    throw invalid(`Airflow plans no further run on ${show(summary)}, so ${cause}.`);
  }
  const { start, end } = boundsOf(dag);
  if (summary === ONCE) return { crons: [ONCE], timezone: 'UTC', ...(start !== undefined && { start }) };

  const timezone = 'crons' in rule ? zoneOfCrons(rule.crons, next, dag, notes, assumedZone) : zoneOfPeriod(dag);
  const dataInterval = dataIntervalOf({ ...rule, timezone }, next, dag);
  const dateOf = (at: number | undefined): Date | undefined => (at === undefined ? undefined : new Date(at));
  const options = { timezone, start: dateOf(start), end: dateOf(end), dataInterval };
  const schedule = compileSchedule('crons' in rule ? cron(rule.crons, options) : every(rule.every, options));
  if (timezone !== 'UTC')
    notes.push(
      differs(`In tasks that you move here, ctx.ds is the day in ${timezone}. Airflow's ds is the day in UTC.`),
    );
  return dag.catchup ? fromNextRun(schedule, next, notes) : withPhase(schedule, next, notes);
}

function ruleOf(summary: string): Rule {
  if (summary === '@continuous')
    throw invalid('Tidegate has no @continuous. A short every() with maxActiveRuns: 1 comes closest.');
  if (/^\d+ events$/i.test(summary))
    throw invalid(`Airflow's API does not list the dates of an EventsTimetable (${summary}).`);
  const period = periodOf(summary);
  if (period !== undefined) return { every: period };
  if (!/^(?:@\w+$|[\d*]\S*\s+[\d*]\S*(?:\s+\S+){3})/.test(summary.trim()))
    throw invalid(`its timetable, ${show(summary)}, is neither a cron nor a fixed period.`);
  const { crons } = compileSchedule(summary.split(', ')) as { crons: string[] };
  return { crons };
}

/** The milliseconds of a timedelta or a relativedelta, as Python prints them. */
function periodOf(summary: string): number | undefined {
  const [, days = 0, hours, minutes, seconds] = /^(?:(\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d+)?)$/.exec(summary) ?? [];
  if (hours) return Math.round(+days * DAY + +hours * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND);
  // This is how pendulum prints a duration, with weeks and with every unit in words.
  const words = /^(?:\d+ (?:week|day|hour|minute|second)s?(?: |$))+$/.test(summary);
  const fields = words
    ? [...summary.matchAll(/(\d+) ([a-z]+?)s?\b/g)].map(([, count, unit]) => `${unit}s=${count}`)
    : /^relativedelta\((.*)\)$/.exec(summary)?.[1]?.split(', ');
  return fields?.reduce((sum, field) => {
    const [unit = '', count] = field.split('=');
    const size = unit === 'weeks' ? 7 * DAY : UNITS[unit];
    if (typeof size !== 'number')
      throw invalid(`its period, ${show(summary)}, follows the calendar. Write it as a cron.`);
    return sum + Number(count) * size;
  }, 0);
}

/** As Airflow reckons them: from the earliest start of the DAG and its tasks, to the latest end if each task has one. */
function boundsOf({ start, end, tasks = [] }: AirflowDag): Bounds {
  const given = (times: (number | undefined)[]): number[] =>
    times.filter((at) => at !== undefined).sort((a, b) => a - b);
  const ends = tasks.map((task) => task.end);
  return {
    start: given([start, ...tasks.map((task) => task.start)])[0],
    end: ends.includes(undefined) ? end : given([end, ...ends]).at(-1),
  };
}

function tickAfter(schedule: ScheduleSpec, after: number): number | undefined {
  return ticksAfter(schedule, after, 1)[0]?.at;
}

function zoneOfCrons(crons: string[], next: Interval, dag: AirflowDag, notes: Note[], assumedZone?: string): string {
  const { zones = [], complete = false } = dag.declaration ?? {};
  const fits = (timezone: string): boolean =>
    unlessRefused([], '', () => tickAfter(compileSchedule(cron(crons, { timezone })), next.end - 1)) === next.end;
  const unnamed = !complete && assumedZone !== undefined && fits(assumedZone) ? assumedZone : dag.defaultZone;
  const candidates = complete && zones.length > 0 ? zones : [...new Set([...zones, unnamed])];
  const fitting = candidates.filter(fits);
  const [zone] = fitting;
  const text = show(crons.join(', '));
  if (zone === undefined) {
    const remedy = complete ? '' : ' If you know its zone, import it with --assume-timezone.';
    throw invalid(
      `its zone is not known, since Airflow's next run, at ${iso(next.end)}, does not fit ${text} in ${listOf(candidates, 'or')}.${remedy}`,
    );
  }
  const aYear = (timezone: string): string =>
    Array.from({ length: 52 }, (_, week) => tickAfter({ crons, timezone }, next.end + week * 7 * DAY)).join();
  if (fitting.length > 1 && new Set(fitting.map(aYear)).size > 1)
    throw invalid(`${text} could be in ${listOf(fitting, 'or')}, and Airflow's API does not say which.`);
  if (!complete && zone !== assumedZone) {
    const text = `Check the time zone. ${zone} fits Airflow's next run, but neither the API nor the DAG's own declaration names it.`;
    notes.push(differs(text));
  }
  return zone;
}

/** A zone does not move the ticks of a fixed period. */
function zoneOfPeriod({ declaration, defaultZone }: AirflowDag): string {
  const [zone = defaultZone, other] = declaration?.complete ? declaration.zones : [];
  return other === undefined && /^UTC$|\//.test(zone) ? zone : 'UTC';
}

function dataIntervalOf(grid: ScheduleSpec, { start, end }: Interval, dag: AirflowDag): true | number | undefined {
  if (start === end) return undefined;
  const { timetables = [], complete } = dag.declaration ?? {};
  if (complete && timetables.some((name) => name.endsWith('TriggerTimetable'))) return end - start;
  if ('every' in grid) return grid.every === end - start || end - start;
  return (tickAfter(grid, start - 1) === start && tickAfter(grid, start) === end) || end - start;
}

/** Otherwise a DAG that catches up would run again all that Airflow has run. */
function fromNextRun(schedule: ScheduleSpec, next: Interval, notes: Note[]): ScheduleSpec {
  notes.push(
    differs(
      'When you resume it, it runs every tick since start. First mark those that Airflow has run, with backfill --mark-done.',
    ),
  );
  if (schedule.start !== undefined && tickAfter(schedule, schedule.start - 1) === next.end) return schedule;
  const original = schedule.start === undefined ? '' : `, and not the original's ${iso(schedule.start)}`;
  notes.push(differs(`Its start is Airflow's next run${original}, so that no earlier run is repeated.`));
  return { ...schedule, start: schedule.dataInterval === true ? next.start : next.end };
}

function withPhase(schedule: ScheduleSpec, next: Interval, notes: Note[]): ScheduleSpec {
  if ('every' in schedule && (next.end - (schedule.start ?? 0)) % schedule.every !== 0) {
    const origin = schedule.start === undefined ? 'the Unix epoch' : 'start';
    notes.push(
      differs(`Its period counts from ${origin}. Airflow's does not, so its runs fall at other times of day.`),
    );
  }
  return schedule;
}
