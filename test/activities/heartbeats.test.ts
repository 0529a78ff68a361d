import { MockActivityEnvironment } from '@temporalio/testing';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { waitAtMost } from '../../src/activities/base/heartbeat.js';
import { withPulse } from '../../src/activities/watchers/pulse.js';
import { RUN_WAIT, WATCHER_TIMEOUT } from '../../src/model/engine/heartbeats.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function begin(heartbeatTimeoutMs, activity) {
  const environment = new MockActivityEnvironment({ heartbeatTimeoutMs, activityId: '1', attempt: 1 });
  const beats = [];
  environment.on('heartbeat', (details) => beats.push(structuredClone(details)));
  const beatsIn = async (millis) => {
    await vi.advanceTimersByTimeAsync(millis);
    return beats.splice(0);
  };
  return { environment, beatsIn, result: environment.run(activity) };
}

const untilAborted = (signal) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

test('a slow wait for a run sends two heartbeats a minute, and a cancellation ends it', async () => {
  const { environment, beatsIn, result } = begin(RUN_WAIT.slowTimeout, () => waitAtMost(undefined, untilAborted));
  expect(await beatsIn(60_000)).toHaveLength(2);
  environment.cancel();
  await expect(result).rejects.toThrow('CANCELLED');
});

test('a quick wait gives null when its time is over', async () => {
  const { beatsIn, result } = begin(RUN_WAIT.quickTimeout, () => waitAtMost(5000, untilAborted));
  await beatsIn(5000);
  expect(await result).toBeNull();
});

async function owner(timeout = WATCHER_TIMEOUT) {
  const pulse = { state: 'watching' };
  const activity = { activityId: '1', state: 2, attempt: 1 };
  const workflow = { status: { name: 'RUNNING' }, raw: { pendingActivities: [activity] } };
  const temporal = { describe: async () => workflow };
  const { beatsIn } = begin(timeout, () => withPulse(temporal, pulse, () => new Promise(() => {})));
  expect(await beatsIn(1000)).toEqual([pulse]);
  return { pulse, activity, workflow, temporal, beatsIn };
}

test.each([
  [WATCHER_TIMEOUT, 6],
  [10_000, 12],
])('an idle watcher with a timeout of %i ms sends %i heartbeats a minute', async (timeout, count) => {
  expect(await (await owner(timeout)).beatsIn(60_000)).toHaveLength(count);
});

test.each([
  ['it stalls', ({ pulse }) => Object.assign(pulse, { state: 'stalled' })],
  ['a deploy asks it to stop', ({ activity }) => Object.assign(activity, { state: 3 })],
  ['another worker has taken over', ({ activity }) => Object.assign(activity, { attempt: 2 })],
  ['its workflow is terminated', ({ workflow }) => Object.assign(workflow.status, { name: 'TERMINATED' })],
  ['it cannot tell', ({ temporal }) => Object.assign(temporal, { describe: () => Promise.reject(new Error('no')) })],
])('an idle watcher sends a heartbeat within a second if %s', async (_, change) => {
  const watcher = await owner();
  expect(await watcher.beatsIn(2000)).toEqual([]);
  change(watcher);
  expect(await watcher.beatsIn(1000)).toEqual([watcher.pulse]);
});
