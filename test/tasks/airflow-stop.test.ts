import { expect, test } from 'vitest';
import { stop } from '../../src/tasks/kinds/airflow/follow.js';

const ref = { connection: 'airflow', api: 'v2', dag: 'export', id: 'r1' } as const;

/** A run whose one task is in the state `task`, or will be once the run is marked. */
function siteWith(state: string, task: string) {
  const run = { state, end_date: '2026-03-01T00:00:00Z' };
  const runs = {
    read: async () => ({ ...run }),
    markFailed: async () => Object.assign(run, { state: 'failed' }),
    tasks: async (_dag, _id, query) => ({ total: query.state === task ? 1 : 0 }),
  };
  return { runs } as never;
}

test('a stop goes on waiting after its mark only if that has ended a task', async () => {
  await expect(stop(siteWith('running', 'failed'), ref, false, AbortSignal.timeout(50))).rejects.toThrow('aborted');
  expect(await stop(siteWith('queued', 'skipped'), ref, false, AbortSignal.timeout(50))).toBe(false);
});

test('a success that an earlier mark may have caused does not count', async () => {
  const { signal } = new AbortController();
  expect(await stop(siteWith('success', 'skipped'), ref, true, signal)).toBe(false);
  expect(await stop(siteWith('success', 'skipped'), ref, false, signal)).toBe(true);
  expect(await stop(siteWith('success', 'success'), ref, true, signal)).toBe(true);
});
