import { clip, show } from '../../model/base/errors.js';
import { byteLength } from '../../model/base/json.js';
import { formatDuration, MINUTE, SECOND } from '../../model/base/time.js';
import { MAIN } from './names.js';
import {
  type ClusterEvent,
  type ContainerStatus,
  conditionOf,
  type Job,
  type Pod,
  type Terminated,
} from './objects.js';

/** Why a pod has failed. A retry policy reads it as the error's `reason`. */
export type PodFailure =
  | 'exit'
  | 'output'
  | 'out-of-memory'
  | 'image'
  | 'unschedulable'
  | 'quota'
  | 'config'
  | 'init'
  | 'evicted'
  | 'deleted'
  | 'not-started';

export type Failed = { state: 'failed'; reason: PodFailure; message: string };

/** The command has ended by itself. `output` is what it wrote, unless that `isCut` to the `room` that it had. */
export type Exited = { state: 'exited'; exitCode: number; output: string; isCut: boolean; room: number };

/** Something that keeps the pod from starting, and may pass by itself within `patience`. */
export interface Obstacle {
  reason: PodFailure;
  message: string;
  remedy: string;
  patience: number;
}

export type Progress = { state: 'starting'; obstacle?: Obstacle } | { state: 'running' } | Exited | Failed;

/** What the cluster shows now. `event` is the newest one of the pod, or of the Job while it has no pod. */
export interface Seen {
  job?: Job;
  pod?: Pod;
  event?: ClusterEvent;
}

const MESSAGE_BYTES = 4096;
const MESSAGE_BYTES_OF_POD = 12 * 1024;

const failed = (reason: PodFailure, message: string): Failed => ({ state: 'failed', reason, message });
const quote = (text: string | undefined): string =>
  clip((text ?? '').trim().replace(/\s+/g, ' ').replace(/\.$/, ''), 500);

/** Only the main container counts, so a sidecar that never ends holds nothing up. */
export function progressOf({ job, pod, event }: Seen): Progress {
  const main = pod?.status?.containerStatuses?.find(({ name }) => name === MAIN)?.state;
  const isDeleted = !job || job.metadata.deletionTimestamp !== undefined;
  const disruption = pod && disruptionOf(pod, isDeleted);
  // A program that is told to stop may exit with 0 before its work is done.
  if (disruption) return disruption;
  if (pod && main?.terminated) return endOf(pod, main.terminated);
  // A Job can be deleted without its pod, which then runs on.
  if (isDeleted && !pod) return failed('deleted', 'somebody deleted its Job before the task had ended.');
  if (pod?.status?.phase === 'Failed') return failureBeforeStart(pod);
  const ended = job && (conditionOf(job, 'Failed') ?? conditionOf(job, 'Complete'));
  if (!pod && ended) {
    const how =
      ended.type === 'Complete' ? 'had succeeded, before its output was read' : 'had failed or was still running';
    return failed('deleted', `its pod was deleted when it ${how}. Its node may have been removed.`);
  }
  if (main?.running) return { state: 'running' };
  return { state: 'starting', obstacle: pod ? obstacleOfPod(pod, event) : obstacleOfJob(event) };
}

/** The failure of a pod that has met this obstacle for `blocked` ms, and has not started in `waited` ms. */
export function giveUp(
  obstacle: Obstacle | undefined,
  { blocked, waited }: { blocked: number; waited: number },
  startTimeout: number | undefined,
): Failed | undefined {
  if (obstacle?.patience === 0) return failed(obstacle.reason, `${obstacle.message}. ${obstacle.remedy}`);
  const limit = startTimeout ?? obstacle?.patience;
  if (limit === undefined || (startTimeout === undefined ? blocked : waited) < limit) return undefined;
  const after = `It was given ${formatDuration(limit)} to start, which the option startTimeout changes.`;
  if (!obstacle) return failed('not-started', `its pod did not start, and Kubernetes reports no problem. ${after}`);
  return failed(obstacle.reason, `${obstacle.message}. ${obstacle.remedy} ${after}`);
}

function disruptionOf(pod: Pod, isJobDeleted: boolean): Failed | undefined {
  const { reason, message } = pod.status ?? {};
  const target = conditionOf(pod, 'DisruptionTarget');
  const isGoing = pod.metadata.deletionTimestamp !== undefined;
  // The condition alone may still be withdrawn.
  if (reason === 'Evicted' || (target && (isGoing || pod.status?.phase === 'Failed'))) {
    const why = quote(message ?? target?.message ?? target?.reason);
    return failed(
      'evicted',
      `its pod was evicted: ${why}. Give the task retries, so that it runs again on another node.`,
    );
  }
  if (isGoing)
    return failed('deleted', `somebody deleted its ${isJobDeleted ? 'Job' : 'pod'} before the task had ended.`);
  return undefined;
}

function endOf(pod: Pod, { exitCode, reason, message = '' }: Terminated): Progress {
  // Even with code 0: the kernel has then killed one of the command's processes.
  if (reason === 'OOMKilled') return outOfMemory(pod, MAIN);
  if (reason === 'StartError' || reason === 'ContainerCannotRun')
    return failed(
      'config',
      `its command could not be started: ${quote(message)}. Check command, and what the image holds.`,
    );
  if (pod.status?.reason || reason === 'ContainerStatusUnknown') return failureBeforeStart(pod);
  const { containers, initContainers = [], ephemeralContainers = [] } = pod.spec;
  const count = containers.length + initContainers.length + ephemeralContainers.length;
  // The kubelet cuts a longer message to this size, and says nothing.
  const room = Math.min(MESSAGE_BYTES, Math.floor(MESSAGE_BYTES_OF_POD / count));
  return { state: 'exited', exitCode, output: message, isCut: byteLength(message) >= room, room };
}

function outOfMemory({ spec }: Pod, name: string): Failed {
  const container = [...spec.containers, ...(spec.initContainers ?? [])].find((each) => each.name === name);
  const limit = container?.resources?.limits?.memory;
  const who = name === MAIN ? 'its pod' : `its init container ${show(name)}`;
  const how = limit ? `it took more than its limit of ${limit}` : 'it has no limit, and its node ran out';
  const remedy = name === MAIN ? 'resources.memory' : 'its memory in the template';
  return failed(
    'out-of-memory',
    `${who} ran out of memory (OOMKilled): ${how}. Hold less at a time, or raise ${remedy}.`,
  );
}

/** The init container that has failed the pod. A sidecar among them is stopped when the pod ends, which is no failure. */
export function failedInit({ spec, status }: Pod): ContainerStatus | undefined {
  const isSidecar = (name: string): boolean =>
    spec.initContainers?.some((each) => each.name === name && each.restartPolicy === 'Always') === true;
  return status?.initContainerStatuses?.find(({ name, state }) => state?.terminated?.exitCode && !isSidecar(name));
}

function failureBeforeStart(pod: Pod): Failed {
  const { reason, message } = pod.status ?? {};
  if (reason === 'DeadlineExceeded')
    return failed('exit', 'its pod ran for longer than the activeDeadlineSeconds of its template.');
  const init = reason ? undefined : failedInit(pod);
  const ended = init?.state?.terminated;
  if (!init || !ended)
    return failed('evicted', `its node ended its pod: ${quote(message ?? reason ?? 'no reason was given')}.`);
  if (ended.reason === 'OOMKilled') return outOfMemory(pod, init.name);
  return failed('init', `its init container ${show(init.name)} exited with code ${ended.exitCode}.`);
}

function obstacleOfJob(event: ClusterEvent | undefined): Obstacle | undefined {
  if (event?.reason !== 'FailedCreate') return undefined;
  const said = quote(event.message?.replace(/^Error creating: (?:pods "[^"]*" is forbidden: )?/, ''));
  if (/exceeded quota/.test(said)) {
    const remedy = 'Ask for less, raise the quota, or run fewer pods at once with a pool.';
    return {
      reason: 'quota',
      message: `the namespace's quota has no room for its pod: ${said}`,
      remedy,
      patience: 15 * MINUTE,
    };
  }
  const remedy = /serviceaccount .* not found/.test(said)
    ? 'Create the service account, or correct the option serviceAccount.'
    : `Change the task's resources or template to suit the namespace.`;
  return { reason: 'config', message: `Kubernetes refuses to create its pod: ${said}`, remedy, patience: MINUTE };
}

function obstacleOfPod(pod: Pod, event: ClusterEvent | undefined): Obstacle | undefined {
  const unscheduled = conditionOf(pod, 'PodScheduled', 'False');
  // A pod behind a scheduling gate is waiting its turn in a queue.
  if (unscheduled && unscheduled.reason !== 'SchedulingGated') {
    const said = quote(
      unscheduled.message?.replace(/ (?:no new claims to deallocate, )?preemption: .*/s, '') ?? unscheduled.reason,
    );
    const remedy = `Ask for less in resources, or check the template's node selector and tolerations.`;
    // An autoscaler needs some minutes to add a node.
    return { reason: 'unschedulable', message: `its pod cannot be scheduled: ${said}`, remedy, patience: 15 * MINUTE };
  }
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  for (const container of [...initContainerStatuses, ...containerStatuses]) {
    const obstacle = obstacleOfContainer(container);
    if (obstacle) return obstacle;
  }
  const isInitRunning = initContainerStatuses.some(({ state }) => state?.running);
  // The Job's own Secret is created a moment after the Job.
  const isOwnSecret = event?.message?.includes('for volume "tidegate"');
  if (event?.type !== 'Warning' || !event.reason?.match(/Mount|Attach|SandBox/) || isInitRunning || isOwnSecret)
    return undefined;
  const message = `its pod cannot be set up: ${quote(event.message)}`;
  const isMissing = /(?:secret|configmap) "[^"]*" not found/.test(message);
  const remedy = isMissing
    ? 'Create it in the namespace, or correct the template.'
    : `Check the template's volumes, and the node.`;
  return { reason: 'config', message, remedy, patience: isMissing ? MINUTE : 15 * MINUTE };
}

function obstacleOfContainer({ name, image, state }: ContainerStatus): Obstacle | undefined {
  const { reason = '', message } = state?.waiting ?? {};
  const said = quote(message ?? reason);
  if (/Image|Registry/.test(reason)) {
    const isHopeless = reason === 'InvalidImageName' || reason === 'ErrImageNeverPull';
    const isRefused = /not found|manifest unknown|does not exist|denied|unauthorized|forbidden/i.test(said);
    return {
      reason: 'image',
      message: `the image ${JSON.stringify(image)} cannot be pulled (${reason}): ${said}`,
      remedy: `Check its name and tag, and the template's imagePullSecrets.`,
      patience: isHopeless ? 0 : isRefused ? 30 * SECOND : 5 * MINUTE,
    };
  }
  if (!/Error|CrashLoop/.test(reason)) return undefined;
  const remedy = /not found|couldn't find key/.test(said)
    ? 'Create it in the namespace, or correct the template.'
    : 'Correct the template.';
  return { reason: 'config', message: `its container ${show(name)} cannot start: ${said}`, remedy, patience: MINUTE };
}

/** The obstacle to go by, when `now` follows `before`. Between its tries, the kubelet may say only that it is backing off. */
export function clearerOf(before: Obstacle | undefined, now: Obstacle | undefined): Obstacle | undefined {
  const isVague = now?.reason === 'image' && /Back-off pulling image "[^"]*"$/.test(now.message);
  return isVague && before?.reason === 'image' ? before : now;
}
