import fc from 'fast-check';
import { expect, test } from 'vitest';
import { all } from '../../src/index.js';
import { simulate } from '../../src/testing/index.js';
import { a, at, b, counters, drain, holds, out, pipeline, publishAt, start, transcript } from './support.js';

const keysOf = (sim) => sim.runs.map((run) => run.partition);
const keyed = (keys) => keys.map((partition) => ({ partition }));
const hours = (first, count) =>
  Array.from({ length: count }, (_, i) => new Date(Date.parse(first) + i * 3_600_000).toISOString());
const day = { grain: 'day' };

test('airflow 45187, 71070: a key runs once, when it has both inputs, and its outlets inherit it', () => {
  const partition = { grain: 'month' };
  const sim = simulate([pipeline('d', { on: all(a, b), partition }, out), pipeline('next', { on: out, partition })], {
    now: at('00:00'),
  });
  sim.publish(a, { partition: '2026-01' });
  sim.publish(b, { partition: '2026-02' });
  expect(sim.runs).toEqual([]);
  sim.publish(b, { partition: '2026-01' });
  drain(sim);
  expect([transcript(sim), transcript(sim, 'next')]).toEqual([['00:00 2026-01 a1 b2'], ['00:00 2026-01 out1']]);
});

test.each([
  ['2026-03-08', '2026-03-08T05:00Z', 23],
  ['2026-11-01', '2026-11-01T04:00Z', 25],
])('airflow 68004: %s in New York begins at %s and completes with %i hours', (key, first, count) => {
  const sim = start({ on: a.rollup({ from: 'hour' }), partition: { ...day, timezone: 'America/New_York' } });
  const [head, ...rest] = hours(first, count);
  sim.publish(a, keyed([...rest, rest[0]]));
  expect(sim.why('d', { partition: key }).condition.keys).toEqual({
    present: count - 1,
    needed: count,
    missing: [{ from: first, to: first }],
  });
  expect(sim.runs).toEqual([]);
  sim.publish(a, { partition: head });
  expect(keysOf(sim)).toEqual([key]);
});

test('a rollup with min runs on that many different keys', () => {
  const sim = start({ on: a.rollup({ from: 'day', min: 2 }), partition: { grain: 'week' } });
  for (const partition of ['2026-10-19', '2026-10-19', '2026-10-18', '2026-10-25']) sim.publish(a, { partition });
  expect(transcript(sim)).toEqual(['00:00 2026-W43 a1 a2 a4']);
});

test.each([
  ['rerun', [31, 1], { consumed: 32 }],
  ['restart', [31], { pending: 1 }],
  ['ignore', [31], { filtered: 1 }],
])('airflow 65923: a day of March is corrected, with onLate %s', (onLate, sizes, counted) => {
  const sim = start({ on: a.rollup({ from: 'day' }), partition: { grain: 'month' }, onLate });
  sim.publish(a, keyed(Array.from({ length: 31 }, (_, i) => `2026-03-${String(i + 1).padStart(2, '0')}`)));
  sim.publish(a, { partition: '2026-03-15' });
  expect(sim.runs).toHaveLength(1);
  expect(holds(sim, { partition: '2026-03' })).toEqual([['partition', null]]);
  drain(sim);
  expect(sim.runs.map((run) => [run.events.length, run.late])).toEqual(sizes.map((size, i) => [size, i > 0]));
  expect(counters(sim)).toMatchObject(counted);
});

test('fanOut opens each finer key', () => {
  const sim = start({ on: all(a.fanOut({ from: 'week' }), b), partition: day });
  sim.publish(a, { partition: '2026-W42' });
  sim.publish(b, keyed(['2026-10-11', '2026-10-12', '2026-10-18']));
  expect(transcript(sim)).toEqual(['00:00 2026-10-12 a1 b2', '00:00 2026-10-18 a1 b3']);
  expect(counters(sim)).toMatchObject({ received: 7, consumed: 2, pending: 5 });
});

test('a sticky input with no key joins every key, and its repeat reruns none', () => {
  const sim = start({ on: all(a, b.sticky()), partition: 'key' });
  sim.publish(a, keyed(['x', '__proto__']));
  sim.publish(b);
  drain(sim);
  sim.publish(b);
  sim.publish(a, { partition: 'z' });
  expect(keysOf(sim).sort()).toEqual(['__proto__', 'x', 'z']);
});

test("waitFor waits for the tick's own key, moved by offset", () => {
  const sim = start({ schedule: '0 6 * * *', waitFor: a, partition: { ...day, offset: -1 } });
  publishAt(sim, '07:00', a, { partition: '2026-10-19' });
  publishAt(sim, '08:00', a, { partition: '2026-10-18' });
  sim.advance('1d');
  expect(transcript(sim)).toEqual(['08:00 2026-10-18 a2', '06:00 2026-10-19 a1']);
});

test("a tick's run does not stand in for the inputs of its key", () => {
  const sim = start({ schedule: '0 6 * * *', on: all(a, b), partition: day });
  sim.advanceTo(at('06:30'));
  sim.finish('d');
  publishAt(sim, '07:00', a, { partition: '2026-10-19' });
  publishAt(sim, '08:00', b, { partition: '2026-10-19' });
  expect(transcript(sim)).toEqual(['06:00 2026-10-19', '08:00 2026-10-19 a1 b1']);
});

test('the spellings of an hour are one key, and a missing or unreadable key is filtered with its reason', () => {
  const sim = start({ on: all(a, b), partition: { grain: 'hour' } });
  sim.publish(a, keyed(['2026-11-01T05:00Z', '2026-11-01T05:00:00.000Z', '2026-11-01T01:00-04:00']));
  sim.publish(a, [{}, { partition: 'soon' }]);
  sim.publish(b, { partition: '2026-11-01T14:00:00+09:00' });
  expect(transcript(sim)).toEqual(['00:00 2026-11-01T05:00Z a1 a2 a3 b1']);
  expect(counters(sim).reasons).toEqual([
    { reason: 'it has no partition key', count: 1, seq: 4 },
    { reason: 'the partition key "soon" is not an hour such as "2026-11-01T05:00Z"', count: 1, seq: 5 },
  ]);
});

test('the calendar shows each key, and maxAge expires one that is stuck', () => {
  const sim = start({ on: all(a.maxAge('1h'), b), partition: day });
  const keys = ['2026-10-01', '2026-10-02', '2026-10-03', '2026-10-04'];
  sim.publish(a, keyed(keys));
  sim.publish(b, keyed(keys.slice(1)));
  sim.finish('d');
  sim.finish('d', 'failed');
  expect(sim.calendar('d').keys).toEqual(
    ['waiting', 'done', 'failed', 'running'].map((state, i) => ({ key: keys[i], state })),
  );
  sim.advance('1h');
  expect(sim.calendar('d').keys.map(({ key }) => key)).toEqual(keys.slice(1));
});

test('past 5,000 open keys the rest wait in the log, and none is dropped', () => {
  const sim = start({ on: all(a, b), partition: 'key', maxActiveRuns: 50 });
  const events = keyed(Array.from({ length: 5020 }, (_, i) => `k${i}`));
  sim.publish(a, events);
  expect(sim.why('d')).toMatchObject({ partitions: { open: 5000 }, holds: [{ kind: 'full', until: null }] });
  sim.publish(b, [...events.slice(0, 25), ...events.slice(-5)]);
  expect(sim.runs).toHaveLength(30);
  expect(counters(sim)).toMatchObject({ received: 5020, consumed: 30, pending: 4990 });
});

test('in any order, and with any repeats of an id, every complete key runs once and no other does', () => {
  const quarters = ['2025-Q1', '2025-Q2', '2025-Q3'];
  const needs = quarters.map((quarter, q) => [
    [b, quarter],
    ...[1, 2, 3].map((month) => [a, `2025-0${3 * q + month}`]),
  ]);
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...needs.flat()), { maxLength: 40, size: 'max' }), (events) => {
      const sim = start({ on: all(a.rollup({ from: 'month' }), b), partition: { grain: 'quarter' }, maxActiveRuns: 1 });
      for (const [input, partition] of events) sim.publish(input, { id: partition, partition });
      drain(sim);
      const complete = quarters.filter((_, q) => needs[q].every((need) => events.includes(need)));
      expect(keysOf(sim).sort()).toEqual(complete);
      expect(counters(sim, 0).pending + counters(sim, 1).pending).toBe(new Set(events).size - 4 * complete.length);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("beside on, a tick's run does not make its key's first data late", () => {
  const sim = start(
    { schedule: '0 6 * * *', on: a, partition: { grain: 'day' }, onLate: 'ignore' },
    '2026-10-19T00:00Z',
  );
  sim.advance('7h');
  sim.finish('d');
  sim.publish(a, { partition: '2026-10-19' });
  expect(sim.runs.map(({ cause, late }) => [cause, late])).toEqual([
    ['tick', false],
    ['data', false],
  ]);
});
