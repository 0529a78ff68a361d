import fc from 'fast-check';
import { expect, test } from 'vitest';
import { judgeResource } from '../../../src/core/kubernetes/conditions.js';
import { LogResumer, parseStamp } from '../../../src/core/kubernetes/log-position.js';
import { giveUp, progressOf } from '../../../src/core/kubernetes/progress.js';

const job = { metadata: {} };
const podWith = (state, status = {}, containers = 1) => ({
  metadata: {},
  spec: { containers: Array(containers).fill({ name: 'main' }) },
  status: { containerStatuses: [{ name: 'main', image: 'i', state }], ...status },
});
const waiting = (reason, message) => podWith({ waiting: { reason, message } });
const unscheduled = (reason) => podWith({}, { conditions: [{ type: 'PodScheduled', status: 'False', reason }] });
const warning = (reason, message) => ({ type: 'Warning', reason, message });

test.each([
  ['a bad image name', { pod: waiting('InvalidImageName') }, 0],
  ['an image that is not there', { pod: waiting('ErrImagePull', 'manifest unknown') }, 30],
  ['a registry that is away', { pod: waiting('ImagePullBackOff', 'i/o timeout') }, 300],
  ['a missing Secret', { pod: waiting('CreateContainerConfigError', 'secret "a" not found') }, 60],
  ['a full cluster', { pod: unscheduled('Unschedulable') }, 900],
  ['a quota', { event: warning('FailedCreate', 'exceeded quota: q') }, 900],
  ['a long pull', { pod: waiting('ContainerCreating'), event: { type: 'Normal', reason: 'Pulling' } }, undefined],
  ['a queue', { pod: unscheduled('SchedulingGated') }, undefined],
  [
    'its own Secret',
    { pod: waiting('ContainerCreating'), event: warning('FailedMount', 'for volume "tidegate"') },
    undefined,
  ],
])('the seconds that a pod waits for %s', (_, seen, seconds) => {
  const { obstacle } = progressOf({ job, ...seen });
  const failsAt = [0, 29, 30, 59, 60, 299, 300, 899, 900, 1e6].find((s) =>
    giveUp(obstacle, { blocked: s * 1000, waited: 1e9 }, undefined),
  );
  expect(failsAt).toBe(seconds);
});

test.each([
  [1, 4095, false],
  [1, 4096, true],
  [4, 3071, false],
  [4, 3072, true],
])('with %i containers, is an output of %i bytes cut? %s', (containers, bytes, isCut) => {
  const message = `é${'x'.repeat(bytes - 2)}`;
  expect(progressOf({ job, pod: podWith({ terminated: { exitCode: 0, message } }, {}, containers) })).toMatchObject({
    isCut,
  });
});

test('a pod that was told to stop has not succeeded, even if Kubernetes counts it so', () => {
  const pod = { ...podWith({ terminated: { exitCode: 0 } }), metadata: { deletionTimestamp: 'now' } };
  const complete = { ...job, status: { conditions: [{ type: 'Complete', status: 'True' }] } };
  expect(progressOf({ job: complete, pod })).toMatchObject({ reason: 'deleted' });
});

test('a pod whose Job alone was deleted is followed to its end', () => {
  expect(progressOf({ pod: podWith({ running: {} }) })).toEqual({ state: 'running' });
});

test('a log gives each line once, wherever its stream breaks and however many lines share a timestamp', () => {
  const gaps = fc.array(fc.constantFrom(0, 0, 1, 400, 1000), { maxLength: 30, size: 'max' });
  fc.assert(
    fc.property(gaps, fc.array(fc.nat(10)), (gaps, breaks) => {
      let at = 0;
      const stamps = gaps.map((gap) => {
        at += gap;
        return parseStamp(new Date(at).toISOString());
      });
      const read = [];
      let { position } = new LogResumer(undefined);
      for (const length of [...breaks, stamps.length]) {
        const resumer = new LogResumer(position);
        const served = [...stamps.keys()].filter((n) => stamps[n].second >= (position?.second ?? 0));
        read.push(...served.slice(0, length).filter((n) => resumer.isNew(stamps[n])));
        position = resumer.position;
        expect(resumer.hasGap).toBe(false);
      }
      expect(read).toEqual([...stamps.keys()]);
    }),
    { seed: 1 },
  );
});

test('a log that was rotated loses no line that is still there, and is known to have a gap', () => {
  const resumer = new LogResumer({ second: 5, nanos: 10, count: 3 });
  expect([resumer.isNew({ second: 5, nanos: 11 }), resumer.hasGap]).toEqual([true, true]);
});

test.each([
  ['status.phase == Done, status.count > 2', 'succeeded'],
  ['status.phase in (A, Done), status.count < 3', 'waiting'],
  ['status.phase notin (A, B)', 'succeeded'],
  ['status.missing != x', 'waiting'],
  ['status.conditions.Ready == True', 'succeeded'],
  ['status.conditions.0.reason = Up', 'succeeded'],
  ['status.constructor', 'waiting'],
])('the condition %s leaves a resource %s', (successCondition, state) => {
  const status = { phase: 'Done', count: 3, conditions: [{ type: 'Ready', status: 'True', reason: 'Up' }] };
  expect(judgeResource({ status }, { successCondition }).state).toBe(state);
  expect(
    judgeResource({ status }, { successCondition, failureCondition: 'status.x == 1, status.count > 0' }).state,
  ).toBe('failed');
});
