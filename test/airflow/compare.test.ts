import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareDag } from '../../src/airflow/compare/comparison.js';

const START = Date.parse('2026-10-01T00:00:00Z');
const at = (seconds) => START + seconds * 1000;
const iso = (seconds) => new Date(at(seconds)).toISOString();

const treeOf = (on) => (on.all ? { kind: 'all', of: on.all.map(treeOf) } : { kind: 'asset', uri: on });

/** Events are `[asset, time, run]`, and runs are `id: [due, created and started, ended]`, in seconds. */
function compare(on, events, runs, { maxActiveRuns = 1, queued = [], now = 10_000 } = {}) {
  const history = {
    events: events.map(([asset, time, run], index) => ({
      id: index + 1,
      asset,
      at: at(time),
      run,
      isQueued: queued.includes(asset),
    })),
    runs: Object.entries(runs).map(([id, [due, created, ended, cause = 'assets']]: [string, number[]]) => ({
      id,
      cause,
      dueAt: at(due),
      createdAt: at(created),
      startedAt: at(created),
      endedAt: ended === undefined ? undefined : at(ended),
    })),
  };
  const { replayed, unknown } = compareDag({ id: 'd', on: treeOf(on), maxActiveRuns }, history, START, at(now));
  return { ...replayed, unknown };
}

const burst = [
  ['a', 0, 'r1'],
  ['a', 10, 'r2'],
];
const burstRuns = { r1: [0, 1, 61], r2: [10, 62, 122] };

test('an event that a run left out is stranded until a later event comes', () => {
  const found = compare('a', [...burst, ['a', 20, 'r3'], ['a', 5000, 'r3']], { ...burstRuns, r3: [5000, 5003, 5060] });
  expect(found).toEqual({
    events: 4,
    runs: { airflow: 3, simulated: 3, compared: 3 },
    later: { median: 2000, p95: 3000, most: 3000 },
    stranded: [
      { id: 3, asset: 'a', at: iso(20), leftOutOf: 'r2', takenBy: 'r3', startedAt: iso(5003), simulatedAt: iso(60) },
    ],
    unknown: [],
  });
});

test('one that no run has taken is stranded, unless Airflow still has its asset in the queue', () => {
  const events = [...burst, ['a', 20]];
  expect(compare('a', events, burstRuns).stranded).toMatchObject([{ id: 3, takenBy: null, startedAt: null }]);
  expect(compare('a', events, burstRuns, { queued: ['a'], now: 130 })).toMatchObject({ stranded: [], unknown: [] });
});

test('an event that was committed just too late for a run, and started the next, is not stranded', () => {
  const events = [...burst, ['a', 61.9, 'r3'], ['a', 61.95, 'r3']];
  expect(compare('a', events, { ...burstRuns, r3: [61.9, 123, 180] }).stranded).toEqual([]);
});

test('under all(), an event that waits for its partner is not stranded, and the partner of a stranded one is explained', () => {
  const on = { all: ['a', 'b'] };
  expect(
    compare(
      on,
      [
        ['a', 0, 'r1'],
        ['b', 900, 'r1'],
        ['a', 1000],
      ],
      { r1: [900, 901, 960] },
    ),
  ).toMatchObject({
    stranded: [],
    later: { most: 1000 },
    unknown: [],
  });
  const events = [
    ['a', 0, 'r1'],
    ['b', 10, 'r1'],
    ['a', 10.5, 'r2'],
    ['b', 100, 'r2'],
    ['a', 5000, 'r2'],
  ];
  const found = compare(on, events, { r1: [10, 11, 20], r2: [5000, 5001, 5010] });
  expect(found.stranded).toMatchObject([{ id: 3, simulatedAt: iso(100) }]);
  expect(found.unknown).toEqual([expect.stringMatching(/no match for 1 run/)]);
});

test('a condition that was half met before the history begins does not put the replay a step behind', () => {
  const events = [
    ['b', 0, 'r1'],
    ['a', 1000, 'r2'],
    ['b', 2000, 'r2'],
    ['a', 3000, 'r3'],
    ['b', 4000, 'r3'],
  ];
  const found = compare({ all: ['a', 'b'] }, events, { r1: [0, 1, 9], r2: [2000, 2001, 2009], r3: [4000, 4001, 4009] });
  expect(found).toMatchObject({ stranded: [], runs: { simulated: 2, compared: 2 }, later: { most: 1000 } });
});

test('a wait for a slot that a scheduled run holds is no delay', () => {
  const found = compare('a', [['a', 10, 'r1']], { nightly: [-100, -99, 500, 'other'], r1: [10, 502, 510] });
  expect(found.later.most).toBe(2000);
});

test('a short run frees its slot while an older one goes on', () => {
  const events = [
    ['a', 0, 'r1'],
    ['a', 10, 'r2'],
    ['a', 20, 'r3'],
  ];
  const runs = { r1: [0, 0, 1000], r2: [10, 10, 30], r3: [20, 30, 40] };
  expect(compare('a', events, runs, { maxActiveRuns: 2 }).later).toEqual({ median: 0, p95: 0, most: 0 });
});

test.each([
  [
    'a pause',
    [
      ['a', 0, 'r1'],
      ['a', 5000, 'r1'],
    ],
    { r1: [5000, 5001, 5010] },
    /left 1 event \(at .*may have been paused/,
  ],
  [
    'a deleted run',
    [
      ['a', 0],
      ['a', 5000, 'r1'],
    ],
    { r1: [5000, 5001, 5010] },
    /No run has 1 event/,
  ],
  ['a cleared run', burst, { r1: [0, 9000, 9060], r2: [10, 62, 122] }, /1 run that somebody cleared/],
  ['a backfill', [['a', 0, 'r1']], { r1: [0, 1, 5], old: [-9e6, 3, 4, 'backfill'] }, /leaves out 1 backfill run/],
])('after %s it blames Airflow for nothing, and says what it cannot tell', (_, events, runs, sentence) => {
  const found = compare('a', events, runs);
  expect(found).toMatchObject({ stranded: [], unknown: [expect.stringMatching(sentence)] });
  expect(found.later.most).toBeLessThanOrEqual(2000);
});

test('an event that came during a pause is not stranded by a run that was cleared afterwards', () => {
  const found = compare(
    'a',
    [
      ['a', 0, 'r1'],
      ['a', 1000],
    ],
    { r1: [0, 9000, 9060] },
  );
  expect(found).toMatchObject({ stranded: [], unknown: [expect.stringMatching(/may have been paused/)] });
});

/** A scheduler with one slot that looks once a second. With `strands`, a run takes only up to the first event that waited. */
function scheduled(times, duration, strands) {
  const events = times.map((time) => ['a', time]);
  const runs = {};
  const leftOut = new Set();
  for (let [now, looked, freeAt] = [0, 0, 0]; now < 2000; now++) {
    const first = events.find(([, time]) => time >= looked && time < now);
    if (!first || now < freeAt) continue;
    runs[`r${now}`] = [first[1], now, now + duration];
    for (const [index, event] of events.entries()) {
      if (event[2] || event[1] >= now) continue;
      if (strands && event[1] > first[1]) leftOut.add(index + 1);
      else event[2] = `r${now}`;
    }
    [looked, freeAt] = [now, now + duration];
  }
  return { events, runs, leftOut };
}

test('it names only events that a scheduler did strand, and each of those that then waited long', () => {
  const times = fc.uniqueArray(fc.integer({ min: 0, max: 3000 }), { minLength: 1, maxLength: 25 });
  const check = (tenths, duration, strands) => {
    const { events, runs, leftOut } = scheduled(
      tenths.map((n) => n / 10 + 0.05).sort((a, b) => a - b),
      duration,
      strands,
    );
    const found = compare('a', events, runs).stranded.map(({ id }) => id);
    const waitedLong = [...leftOut].filter(
      (id) => (runs[events[id - 1][2]]?.[0] ?? 9000) > events[id - 1][1] + duration,
    );
    expect(found.filter((id) => !leftOut.has(id))).toEqual([]);
    expect(found).toEqual(expect.arrayContaining(waitedLong));
  };
  fc.assert(fc.property(times, fc.integer({ min: 1, max: 40 }), fc.boolean(), check), { seed: 19, numRuns: 150 });
});
