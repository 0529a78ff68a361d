import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cron, dag, every, TidegateError } from '../../src/index.js';
import { simulate } from '../../src/testing/index.js';

const { cases } = JSON.parse(readFileSync(new URL('timetables.json', import.meta.url), 'utf8'));

const RUNS = 6;
const HOUR = 3_600_000;
const text = (at) => new Date(at).toISOString().replace('.000', '');

function scheduleOf({ kind, timezone, start, end, intervalSeconds, ...rule }) {
  const dataInterval = intervalSeconds ? intervalSeconds * 1000 : kind.endsWith('DataInterval');
  const options = { timezone, start: start ?? undefined, end, dataInterval };
  return kind.startsWith('delta') ? every(rule.seconds * 1000, options) : cron(rule.crons ?? rule.cron, options);
}

function runsOf(recorded) {
  const options = { schedule: scheduleOf(recorded), catchup: recorded.catchup, maxActiveRuns: 1 };
  const sim = simulate([dag('d', options, () => {})], { now: recorded.now ?? recorded.start });
  while (sim.runs.length < RUNS) {
    const { nextTick, active } = sim.why('d');
    if (active.length > 0) sim.finish('d');
    else if (nextTick === null) break;
    else sim.advanceTo(nextTick);
  }
  return sim.runs.map(({ logicalDate, interval }) => run(logicalDate, interval.end));
}

function run(logical, at) {
  return {
    runAfter: text(at),
    logicalDate: text(logical),
    intervalStart: text(logical),
    intervalEnd: text(at),
    ds: text(logical).slice(0, 10),
  };
}

/** Seven instants: `first`, and the rest so many hours after it. */
const from = (first, ...hours) => [0, ...hours].map((hour) => Date.parse(first) + hour * HOUR);
const daily = (first) => from(first, 24, 48, 72, 96, 120, 144);
const points = (instants) => instants.slice(0, RUNS).map((at) => run(at, at));
const intervals = (instants) => instants.slice(1).map((at, i) => run(instants[i], at));

const lordHoweSpring = from('2026-10-03T14:30Z', 1, 1.5, 2.5, 3.5, 4.5, 5.5);
const lordHoweFall = from('2026-04-04T14:00Z', 1.5, 2.5, 3.5, 4.5, 5.5, 6.5);

const OURS = {
  // A cron that Airflow refuses.
  'cronTrigger/last-friday-5L': cases.find(({ name }) => name === 'cronTrigger/last-friday-L5').runs,
  // every() stays on the grid of its start.
  'deltaTrigger/no-catchup-between-ticks': points(daily('2026-03-10T06:30Z')),
  'deltaDataInterval/no-catchup-between-ticks': intervals(daily('2026-03-09T06:30Z')),
  'deltaTrigger/no-catchup-on-tick': points(daily('2026-03-09T06:30Z')),
  'deltaDataInterval/no-catchup-on-tick': intervals(daily('2026-03-08T06:30Z')),
  'deltaTrigger/no-catchup-after-outage': points(daily('2026-01-09T00:00Z')),
  // A first deploy with no start fires no past tick.
  'cronDataInterval/no-catchup-no-start': intervals(daily('2026-03-10T00:00Z')),
  'cronTrigger/no-catchup-no-start-just-after-tick': points(daily('2026-03-11T00:00Z')),
  // Clock changes.
  'cronTrigger/lord-howe-spring-hourly': points(lordHoweSpring),
  'cronDataInterval/lord-howe-spring-hourly': intervals(lordHoweSpring),
  'cronTrigger/lord-howe-fall-hourly': points(lordHoweFall),
  'cronDataInterval/lord-howe-fall-hourly': intervals(lordHoweFall),
  'cronDataInterval/new-york-spring-hour-list': intervals(from('2026-03-08T06:00Z', 0.5, 1, 1.5, 23, 23.5, 24)),
  'cronTrigger/new-york-spring-every-2-hours': points(from('2026-03-08T05:00Z', 2, 3, 5, 7, 9)),
  'cronTrigger/new-york-fall-no-catchup-in-fold': points(from('2026-10-31T05:30Z', 25, 49, 73, 97, 121)),
  'cronDataInterval/new-york-fall-no-catchup-in-fold': intervals(from('2026-10-30T05:30Z', 24, 49, 73, 97, 121, 145)),
  'cronTrigger/new-york-spring-no-catchup-after-gap': points(from('2026-03-07T07:30Z', 24, 47, 71, 95, 119)),
  'cronDataInterval/new-york-spring-no-catchup-after-gap': intervals(
    from('2026-03-06T07:30Z', 24, 48, 71, 95, 119, 143),
  ),
};

const REFUSED = {
  'cronTrigger/range-wraps-hours': '"22-1" wraps around',
  'cronTrigger/range-wraps-weekdays': '"FRI-MON" wraps around',
  'cronTrigger/range-single-value': '"5-5" has one value',
  'cronTrigger/nearest-weekday': 'the nearest weekday, is not supported',
  'cronTrigger/six-fields': 'must have 5 fields',
  'cronTrigger/dom-or-nth-weekday': 'cannot be combined with other days',
  'cronTrigger/invalid-feb-30': 'never fires',
  'multipleCronTrigger/invalid-member': 'the minute must be from 0 to 59, got "61"',
};

test.each(cases.map((recorded) => [recorded.name, recorded]))('%s', (name, recorded) => {
  if (name in OURS) {
    expect(runsOf(recorded)).toEqual(OURS[name]);
  } else if (name in REFUSED || recorded.error) {
    expect(() => runsOf(recorded)).toThrow(TidegateError);
    expect(() => runsOf(recorded)).toThrow(REFUSED[name]);
  } else {
    expect(runsOf(recorded)).toEqual(recorded.runs);
  }
});

test('every difference is a recorded case, and every suspected bug has a result of our own', () => {
  const listed = Object.keys({ ...OURS, ...REFUSED });
  expect(cases.map(({ name }) => name)).toEqual(expect.arrayContaining(listed));
  expect(cases.filter(({ name, suspectedBug }) => suspectedBug && !listed.includes(name))).toEqual([]);
});
