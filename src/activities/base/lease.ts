import { Context } from '@temporalio/activity';
import {
  ActivityCancelledError,
  ActivityNotFoundError,
  ActivityPausedError,
  ActivityResetError,
} from '@temporalio/client';
import { LONGEST_TIMER, SECOND } from '../../model/base/time.js';
import type { Stop } from '../../tasks/scope.js';
import type { TemporalConnection } from '../../temporal/connection.js';

const FIRST_HEARTBEAT = SECOND;
/** A cancellation arrives with the answer to a heartbeat. */
const HEARTBEAT_EVERY = 3 * SECOND;
const VERDICTS = [ActivityCancelledError, ActivityNotFoundError, ActivityPausedError, ActivityResetError];

/** Temporal may be about to give the activity to another worker. */
export class CutOffError extends Error {
  constructor() {
    super('its worker could not reach Temporal, and stopped it before it could start elsewhere.');
  }
}

export interface Lease extends Stop {
  /** Sends a heartbeat ahead of its time. False if Temporal answers that the activity must stop. */
  heartbeat(): Promise<boolean>;
}

/**
 * Runs users' code for as long as Temporal counts on this worker for it. The SDK does not say whether its heartbeats
 * arrive, so these are sent by the client, and each answer renews the lease. `work` may find its signal aborted already.
 */
export async function withLease<T>(
  temporal: TemporalConnection,
  work: (lease: Lease) => Promise<T>,
  details?: () => unknown,
  longestPause?: () => number | undefined,
): Promise<T> {
  const context = Context.current();
  const { taskToken, heartbeatTimeoutMs: timeout = 20 * SECOND, startToCloseTimeoutMs } = context.info;
  const pause = (): number => Math.min(timeout / 4, longestPause?.() ?? HEARTBEAT_EVERY);
  const [stop, overdue] = [new AbortController(), new AbortController()];
  const onCancel = (): void => stop.abort(context.cancellationSignal.reason);
  context.cancellationSignal.addEventListener('abort', onCancel);
  if (context.cancellationSignal.aborted) onCancel();

  const began = performance.now();
  // Temporal's clock has run since it handed the activity out, which was after it scheduled it. An old activity may have
  // been held up on its way here and given to another worker, so it waits until Temporal has confirmed it.
  const age = Math.abs(Date.now() - context.info.currentAttemptScheduledTimestampMs);
  const isOld = age > timeout / 4;
  let confirm = (): void => {};
  const confirmed = new Promise<void>((resolve) => {
    confirm = resolve;
    stop.signal.addEventListener('abort', () => resolve());
  });
  let [expiry, next]: (NodeJS.Timeout | undefined)[] = [];
  let [isOver, toldSdkAt] = [false, began];
  const renew = (from: number): void => {
    const left = Math.min(from + timeout, began + (startToCloseTimeoutMs || LONGEST_TIMER)) - performance.now();
    const [grace, margin] = [Math.min(timeout / 10, 2 * SECOND), Math.min(timeout / 20, SECOND)];
    clearTimeout(expiry);
    expiry = setTimeout(
      () => {
        stop.abort(new CutOffError());
        expiry = setTimeout(() => overdue.abort(), grace);
      },
      Math.min(left - grace - margin, LONGEST_TIMER),
    );
  };
  // One at a time, or an older heartbeat could arrive last and bring back its details.
  let beating = Promise.resolve(true);
  const beat = (): Promise<boolean> => {
    beating = beating.then(() => !isOver && beatNow());
    return beating;
  };
  const beatNow = async (): Promise<boolean> => {
    clearTimeout(next);
    const [sentAt, every] = [performance.now(), pause()];
    const send = (): Promise<void> => temporal.client.activity.heartbeat(taskToken, details?.());
    const answer = await temporal.connection.withDeadline(Date.now() + 2 * every, send).then(
      () => 'taken',
      (error: unknown) => (VERDICTS.some((verdict) => error instanceof verdict) ? 'stop' : 'none'),
    );
    if (isOver) return false;
    if (answer === 'taken') confirm();
    if (answer !== 'none' && !overdue.signal.aborted) renew(sentAt);
    // The SDK must hear of a cancellation itself. It also cancels an activity that it has heard nothing from.
    if (answer === 'stop' || sentAt - toldSdkAt > timeout - 2 * every) {
      toldSdkAt = sentAt;
      context.heartbeat(details?.());
    }
    clearTimeout(next);
    next = setTimeout(beat, answer === 'none' ? every / 4 : sentAt + every - performance.now());
    return answer !== 'stop';
  };
  renew(isOld ? began : began - age);
  next = setTimeout(beat, isOld ? 0 : Math.min(pause(), FIRST_HEARTBEAT, timeout / 4 - age));
  try {
    if (isOld && !stop.signal.aborted) await confirmed;
    return await work({ signal: stop.signal, overdue: overdue.signal, heartbeat: beat });
  } finally {
    isOver = true;
    for (const timer of [expiry, next]) clearTimeout(timer);
    context.cancellationSignal.removeEventListener('abort', onCancel);
  }
}
