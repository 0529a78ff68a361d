import { expect, test } from 'vitest';
import { beginAttempt, concludeAttempt } from '../../../src/core/runs/attempts.js';
import { endOfAttachment, recordRemote, recordStop, remoteTimesOutAt } from '../../../src/core/runs/control/remote.js';
import { beginRun } from '../../../src/core/runs/graph.js';
import { outcomesOf } from '../../../src/core/runs/rerun.js';
import { newRun } from '../../../src/core/runs/state.js';
import { unfinishedOf } from '../../../src/core/runs/unfinished.js';
import { failed } from '../../../src/model/runs/attempt.js';

const lost = { state: 'failed', kind: 'lost', message: 'its worker was lost.', beforeWork: true };

/** A run of one remote task, with ways to play its attempts. */
function oneTask(retries) {
  const spec = { id: 't', kind: 'airflow', needs: [], args: [], outlets: [], retries, retryDelay: 0, timeout: 100 };
  const state = newRun({ dag: 'd', id: 'r', taken: [] }, { project: 'p', tasks: [spec] }, 0);
  const [task] = beginRun(state, 0);
  const tell = (attempt, now, ref = 'job') =>
    recordRemote(state, { task: 't', attempt, ref, what: 'the job', isSubmitted: true }, now);
  /** Gives the wait before the next attempt. */
  const attempt = (end, now = 0) => {
    beginAttempt(state, task, now);
    task.isAttached = true;
    tell(task.attempts, now);
    return concludeAttempt(state, task, endOfAttachment(task, end), now).retryIn;
  };
  return { state, task, tell, attempt };
}

test('any number of lost workers use no retry, keep the cursor, and do not move the timeout', () => {
  const { task, attempt } = oneTask(0);
  for (let now = 1; now <= 20; now++) expect(attempt({ ...lost, remote: { cursor: now } }, now)).toBe(0);
  attempt(lost);
  expect(task.remote).toMatchObject({ number: 1, state: 'submitted', cursor: 20 });
  expect(remoteTimesOutAt(task)).toBe(101);
});

test.each([
  ['the work has failed', { ...failed('boom'), remote: { isOver: true, cursor: 5 } }, { number: 2, since: 9 }],
  ['the other system was not reached', failed('no answer'), { number: 1, since: 0 }],
  ['the worker was lost as it saw the end', { ...lost, remote: { isOver: true } }, { number: 1, since: 0 }],
])('new work follows only a failure that was reported: %s', (_, end, next) => {
  const { task, attempt } = oneTask(2);
  attempt(end);
  attempt(lost, 9);
  expect(task.remote).toMatchObject(next);
  expect(task.remote.cursor).toBeUndefined();
});

test('the news of an attempt that was given up counts for nothing', () => {
  const { task, tell, attempt } = oneTask(0);
  attempt(lost);
  attempt(lost);
  tell(1, 0, 'another');
  expect(task.remote.ref).toBe('job');
});

test('a rerun takes over only work that may still be running, in order to stop it', () => {
  const { state, task, attempt } = oneTask(0);
  attempt(failed('no answer'));
  expect(unfinishedOf(state)[0].remote).toMatchObject({ ref: 'job', state: 'abandoned' });
  recordStop(state, task, { state: 'success', result: false, emissions: [] }, 0);
  expect(unfinishedOf(state)[0].remote).toBeUndefined();
});

test.each([
  ['fail', 'failed'],
  [undefined, 'deferred'],
])('with onWorkerLost %s, work that was under way in a terminated run counts as %s', (onWorkerLost, counted) => {
  const { state, task, tell } = oneTask(0);
  task.node.spec.onWorkerLost = onWorkerLost;
  beginAttempt(state, task, 0);
  task.isAttached = true;
  tell(1, 0);
  expect(outcomesOf(state)[0].state).toBe(counted);
});
