import { describe, expect, test } from 'vitest';
import { simulate } from '../../../src/testing/index.js';
import { dagOf, imported } from './support.js';

const at = Date.parse;
const SIX = { timetable: '0 6 * * *', next: '2027-01-01T06:00Z' };
const PARIS = { ...SIX, next: '2027-01-01T05:00Z' };
const one = (dag, assumedZone = undefined) => imported([dagOf({ python: 'DAG("d")', ...dag })], [], assumedZone);

test.each([
  ['0 6 * * *', '2027-01-01T06:00Z', { crons: ['0 6 * * *'] }],
  ['@daily', ['2026-12-31', '2027-01-01'], { crons: ['@daily'], dataInterval: true }],
  ['0 0 * * *', ['2026-12-25', '2027-01-01'], { crons: ['0 0 * * *'], dataInterval: 7 * 86_400_000 }],
  ['0 1,2 * * *, 30 3 * * *', '2027-01-01T03:30Z', { crons: ['0 1,2 * * *', '30 3 * * *'] }],
  ['1:30:00', '2027-01-01', { every: 5_400_000 }],
  ['2 days, 0:00:01.500000', '2027-01-01', { every: 172_801_500 }],
  ['1 day, 0:00:00', ['2026-12-31', '2027-01-01'], { every: 86_400_000, dataInterval: true }],
  ['1 week 2 hours', '2027-01-01', { every: 612_000_000 }],
  ['relativedelta(days=+1, hours=+1)', '2027-01-01', { every: 90_000_000 }],
])('%s, whose next run is %s', (timetable, next, schedule) => {
  expect(one({ timetable, next }).spec.schedule).toEqual({ ...schedule, timezone: 'UTC' });
});

test.each([
  [{ timetable: '@continuous' }, 'Tidegate has no @continuous'],
  [{ timetable: '3 events' }, 'does not list the dates'],
  [{ timetable: 'AfterWorkdayTimetable' }, 'neither a cron nor a fixed period'],
  [{ timetable: 'relativedelta(months=+1)' }, 'follows the calendar'],
  [{ timetable: '0 6 * * * 30' }, 'it must have 5 fields'],
  [{ timetable: '@once', next: undefined }, 'it has had its one run'],
  [{ next: undefined, catchup: true }, 'plans no further run'],
  [{ maxActiveRuns: 0 }, 'its max_active_runs is 0'],
  [{ python: 'DAG("d", schedule=HolidayTimetable("0 6 * * *"))' }, 'its file uses HolidayTimetable'],
  [{ ...PARIS, python: 'DAG("d", start_date=common.START)' }, '--assume-timezone'],
  [{ ...PARIS, python: 'DAG("d", start_date=datetime(2026, 1, 1, tz="Asia/Seoul"))' }, 'does not fit'],
  [{ python: 'for id, tz in [("d", "Europe/London")]:\n  DAG(id)' }, 'could be in Europe/London or UTC'],
])('%j gets no schedule, and says why', (dag, reason) => {
  const { spec, notes } = one({ ...SIX, ...dag });
  expect(spec.schedule).toBeUndefined();
  expect(notes).toMatch(/^It has no schedule/);
  expect(notes).toContain(reason);
});

describe("the zone, which Airflow's API does not give", () => {
  // In winter, London's ticks are UTC's, so the next run alone cannot tell them apart.
  const LONDON = 'pendulum.datetime(2026, 1, 1, tz="Europe/London")';
  test.each([
    [`DAG("other", start_date=${LONDON})\nDAG("d", start_date=datetime(2026, 1, 1))`, 'UTC'],
    [`# tz="Europe/London"\nDAG("d", doc_md="""DAG("d", tz='Europe/London')""", tags=["Europe/London"])`, 'UTC'],
    [`with DAG(\r\n  dag_id='d', # :)\r\n  start_date=${LONDON},\r\n): pass`, 'Europe/London'],
    [`@dag(start_date=${LONDON})\ndef d(): pass\n@dag()\ndef e(): pass`, 'Europe/London'],
    [
      'ID = "d"\ntz: Zone = timezone("GB")\nargs = {"owner": me, "start_date": datetime(2026, 1, 1, tzinfo=tz)}\nDAG(ID, default_args=args)',
      'GB',
    ],
    [`shared = dict(start_date=${LONDON})\nDAG("d", **shared)`, 'Europe/London'],
    [`t = CronTriggerTimetable("0 6 * * *", timezone="UTC")\nDAG("d", schedule=t, start_date=${LONDON})`, 'UTC'],
    [
      'DAG("d", schedule=CronTriggerTimetable(CRON, timezone="Europe/London"), start_date=datetime(2026, 1, 1, tzinfo=timezone.utc))',
      'Europe/London',
    ],
  ])('of %j is %s', (python, timezone) => {
    const { spec, notes } = one({ ...SIX, python });
    expect(spec.schedule.timezone).toBe(timezone);
    expect(notes).not.toContain('Check the time zone');
    expect(notes.includes(`ctx.ds is the day in ${timezone}`)).toBe(timezone !== 'UTC');
  });

  test.each([
    undefined,
    'DAG("d", start_date=START)',
    'DAG("d", default_args=defaults())',
    'DAG("d", schedule=MORNINGS, start_date=datetime(2026, 1, 1, tz="UTC"))',
    'DAG(f"{name}")',
    `a = b\nb = a\nDAG("d", start_date=[a, c], **${'('.repeat(5000)}`,
  ])('is to be checked if the file does not settle it: case %#', (python) => {
    const { spec, notes } = one({ ...SIX, python });
    expect([spec.schedule.timezone, notes]).toEqual(['UTC', expect.stringContaining('Check the time zone')]);
  });

  test("is Airflow's default, or the assumed one, only where the file names none and the next run fits", () => {
    const zoneOf = (dag, assumed) => one(dag, assumed).spec.schedule.timezone;
    expect(zoneOf({ ...PARIS, defaultZone: 'Europe/Paris' }, undefined)).toBe('Europe/Paris');
    expect(zoneOf({ ...PARIS, python: undefined }, 'Europe/Paris')).toBe('Europe/Paris');
    expect(zoneOf({ ...SIX, python: undefined }, 'Europe/Paris')).toBe('UTC');
    expect(zoneOf(SIX, 'Europe/London')).toBe('UTC');
  });
});

test('the dates of the tasks count, and an end at midnight does not take in that day', () => {
  const tasks = [
    { start: at('2026-02-01'), end: at('2030-01-01') },
    { start: at('2026-01-01T00:00:00.5Z'), end: at('2029-01-01') },
  ];
  expect(one({ ...SIX, tasks }).spec.schedule).toMatchObject({ start: tasks[1].start, end: tasks[0].end });
  expect(one({ ...SIX, tasks: [...tasks, {}] }).spec.schedule.end).toBeUndefined();
});

test('a period says so if its ticks are not those of Airflow', () => {
  const notesOf = (next) => one({ timetable: '1:00:00', start: at('2026-01-01'), next }).notes;
  expect([notesOf('2027-01-01T03:00Z'), notesOf('2027-01-01T03:07Z')]).toEqual([
    '',
    expect.stringContaining('counts from start'),
  ]);
});

describe('once it is resumed', () => {
  function datesAfterResume(dag) {
    const sim = simulate(Object.values(one(dag).values), { now: '2027-01-02T12:00Z' });
    sim.advance('1h');
    expect(sim.runs).toEqual([]);
    sim.resume('d');
    return sim.runs.map((run) => run.logicalDate.slice(0, 10));
  }

  test.each([
    ['2027-01-01T06:00Z', ['2027-01-01', '2027-01-02']],
    [
      ['2026-12-31T06:00Z', '2027-01-01T06:00Z'],
      ['2026-12-31', '2027-01-01'],
    ],
  ])('a DAG that catches up goes on from %s, and repeats nothing that Airflow has run', (next, dates) => {
    expect(datesAfterResume({ ...SIX, next, start: at('2021-01-01'), catchup: true })).toEqual(dates);
  });

  test('@once has its run', () => {
    expect(datesAfterResume({ timetable: '@once', next: '2026-01-01', start: at('2026-01-01') })).toEqual([
      '2026-01-01',
    ]);
    expect(datesAfterResume({ timetable: '@once', next: '2026-01-01' })).toEqual(['2027-01-02']);
  });
});
