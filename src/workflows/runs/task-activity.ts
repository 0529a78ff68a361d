import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  scheduleActivity,
  TimeoutFailure,
} from '@temporalio/workflow';
import { messageOf } from '../../model/base/errors.js';
import { projectQueue, sideQueue } from '../../model/base/ids.js';
import { follows } from '../../model/base/rules.js';
import { DAY, formatDuration, MINUTE, SECOND } from '../../model/base/time.js';
import { type Failed, type FailureDetail, failed, type Report, TASK_FAILURE } from '../../model/runs/attempt.js';

const HEARTBEAT_TIMEOUT = 20 * SECOND;
/** The worker ends a task that times out. Its clock leaves out the wait for a process, and the grace period comes on top. */
const TIMEOUT_GRACE = 10 * MINUTE;
/** How the SDK fails an activity that reached a worker as it was stopping. */
export const WORKER_SHUTDOWN = 'WorkerShutdown';
export const FOR_EVER = 3650 * DAY;

/** The task queue for work that must not wait for a task's slot. */
export function queueBeside(rules: number, project: string, queue?: string): string {
  return follows(rules, 'sideQueues') ? sideQueue(project, queue) : projectQueue(project, queue);
}

/** The options of an activity that runs a user's task or check. */
export function taskOptions(timeout: number | undefined, heartbeatTimeout = HEARTBEAT_TIMEOUT): ActivityOptions {
  return {
    startToCloseTimeout: timeout === undefined ? FOR_EVER : timeout + TIMEOUT_GRACE,
    heartbeatTimeout,
    // The core counts attempts, because only some failures use up a retry.
    retry: { maximumAttempts: 1 },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  };
}

/**
 * Has Temporal offer a task to one worker after another, where only some have its code. That adds nothing to the history.
 * A worker marks every other failure as final.
 */
export const OFFER_AROUND: ActivityOptions['retry'] = {
  initialInterval: '200ms',
  backoffCoefficient: 1,
  maximumAttempts: 30,
  nonRetryableErrorTypes: ['TemporalTimeout:Heartbeat', 'TemporalTimeout:StartToClose', WORKER_SHUTDOWN],
};

/** Resolves when a worker of the queue has this version of the code, or a later one. */
export function awaitVersion(version: string, taskQueue: string): Promise<void> {
  return scheduleActivity('tidegate:findVersion', [version], {
    taskQueue,
    startToCloseTimeout: '10m',
    heartbeatTimeout: '5s',
    retry: { initialInterval: '250ms', maximumInterval: '5s' },
    allowEagerDispatch: false,
    summary: `Waits for version ${version} of the code`,
  });
}

/** What an activity has to wait for, if its worker had only older code. */
export function codeAwaitedBy(error: unknown): string | undefined {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  const detail = cause instanceof ApplicationFailure ? (cause.details?.[0] as FailureDetail | undefined) : undefined;
  return detail?.waitsForCode ? messageOf(cause) : undefined;
}

/** A cancellation is no failure of a task, whatever error it comes as. */
export function rethrowIfCancelled(error: unknown): void {
  if (CancellationScope.current().consideredCancelled) throw error;
}

export function tookTooLong(timeout: number): Failed {
  return {
    ...failed(`it took longer than its timeout of ${formatDuration(timeout)}`),
    name: 'TimeoutError',
    interrupted: true,
  };
}

/** How such an activity has failed. */
export function classify(error: unknown, timeout: number | undefined): Failed & Report {
  rethrowIfCancelled(error);
  if (!(error instanceof ActivityFailure)) throw error;
  const { cause } = error;
  if (cause instanceof TimeoutFailure && cause.timeoutType === 'START_TO_CLOSE' && timeout !== undefined) {
    return tookTooLong(timeout);
  }
  if (!(cause instanceof ApplicationFailure)) {
    const message = 'its worker was lost.';
    const remote = cause instanceof TimeoutFailure && (cause.lastHeartbeatDetails as Report | undefined)?.remote;
    return { state: 'failed', kind: 'lost', message, ...(remote && { remote }) };
  }
  if (cause.type === WORKER_SHUTDOWN)
    return { state: 'failed', kind: 'lost', message: messageOf(cause), drained: true };
  const kind = cause.type === TASK_FAILURE.failed ? 'failed' : cause.type === TASK_FAILURE.unknown ? 'unknown' : 'lost';
  return { ...(cause.details?.[0] as FailureDetail | undefined), state: 'failed', kind, message: messageOf(cause) };
}
