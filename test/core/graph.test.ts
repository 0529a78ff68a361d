import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  beginAttempt,
  describeRun,
  endTask,
  failureOf,
  newRun,
  recordFailure,
  recordOutput,
} from '../../src/core/run/graph.js';
import { dag } from '../../src/index.js';

const RUN = { dag: 'd', id: 'r', cause: 'manual', dueAt: 0, taken: [], inline: [] };
const success = (result) => ({ state: 'success', result, emissions: [] });

function start(tasks) {
  const { spec } = dag('d', {}, (d) => tasks.map((options, i) => d.task(`t${i}`, options, () => {})));
  return newRun(RUN, spec.tasks);
}
const needing = (indexes) => ({ needs: Object.fromEntries(indexes.map((i) => [`t${i}`, `t${i}`])) });

test('in any order of ending, a task runs once, with the results that it needs, and only if they all succeeded', () => {
  const outcome = fc.constantFrom('success', 'success', 'success', 'skipped', 'failed');
  const task = fc.record({ outcome, picks: fc.array(fc.nat(), { maxLength: 3 }), choice: fc.nat() });
  fc.assert(
    fc.property(fc.array(task, { maxLength: 12 }), (tasks) => {
      const needs = tasks.map(({ picks }, i) => (i === 0 ? [] : picks.map((pick) => pick % i)));
      const expected = [];
      for (const [i, { outcome }] of tasks.entries()) {
        const upstream = needs[i].map((need) => expected[need]);
        if (upstream.some((state) => state.endsWith('failed'))) expected.push('upstream_failed');
        else expected.push(upstream.includes('skipped') ? 'skipped' : outcome);
      }

      const { state, ready } = start(needs.map(needing));
      for (let turn = 0; ready.length > 0; turn++) {
        const [i] = ready.splice(tasks[turn].choice % ready.length, 1);
        const { input } = beginAttempt(state, i, turn);
        expect(input.attempt).toBe(1);
        expect(input.args).toEqual(Object.fromEntries(needs[i].map((need) => [`t${need}`, need])));
        if (tasks[i].outcome === 'failed') recordFailure(state, i, 'failed', 'boom');
        else recordOutput(state, i, tasks[i].outcome === 'success' ? success(i) : { state: 'skipped' });
        ready.push(...endTask(state, i, turn));
      }
      expect(describeRun(state).tasks.map((each) => each.state)).toEqual(expected);
      expect(failureOf(state) !== null).toBe(expected.includes('failed'));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each([
  ['lost', 5],
  ['unknown', 40],
])('a "%s" attempt costs no retry, %i times at most', (kind, free) => {
  const { state } = start([{ retries: 1, retryDelay: '3s' }, {}]);
  for (const task of [0, 1]) {
    for (let i = 0; i < free; i++) expect(recordFailure(state, task, kind, 'gone')).not.toBeNull();
  }
  expect([recordFailure(state, 0, 'failed', 'one'), recordFailure(state, 0, 'failed', 'two')]).toEqual([3000, null]);
  expect(recordFailure(state, 1, kind, 'gone')).toBeNull();
  expect(failureOf(state)).toBe('task "t0" failed: two (and 1 more failed)');
});

test.each([
  ['its input', 7, 0, /^task "t7" failed: the results that it needs take 1.7 MB, over the limit of 1.5 MB\./],
  ["the run's bytes", 4, 24, /^task "t4" failed: the run's tasks have passed on more than 24 MB, the limit\./],
  ["the run's attempts", 0, 4000, /^task "t0" failed: the run has made 4000 attempts, the limit\./],
])('a task fails at the limit on %s', (_, sources, attempts, message) => {
  const indexes = [...Array(sources).keys()];
  const { state } = start([...indexes.map(() => ({})), needing(indexes)]);
  for (const i of indexes) recordOutput(state, i, success('x'.repeat(250_000)));
  let made = 0;
  while (made <= attempts && beginAttempt(state, sources, 0)) made++;
  expect(made).toBe(attempts);
  expect(failureOf(state)).toMatch(message);
});
