import { Context } from '@temporalio/activity';
import { RUN_WAIT } from '../../model/engine/heartbeats.js';

/** Tells Temporal that this worker is alive while `work` runs. It is also how a cancellation gets here. */
export async function withHeartbeat<T>(work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const timeout = context.info.heartbeatTimeoutMs ?? 3000;
  const every = timeout >= RUN_WAIT.slowTimeout ? RUN_WAIT.slowEvery : Math.min(timeout / 4, 1000);
  const timer = setInterval(() => context.heartbeat(), every);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/** Waits with heartbeats. It gives null once `atMost` milliseconds have passed. */
export async function waitAtMost<T>(
  atMost: number | undefined,
  wait: (signal: AbortSignal) => Promise<T>,
): Promise<T | null> {
  const over = new AbortController();
  const timer = atMost === undefined ? undefined : setTimeout(() => over.abort(), atMost);
  try {
    return await withHeartbeat(() => wait(AbortSignal.any([Context.current().cancellationSignal, over.signal])));
  } catch (error) {
    if (over.signal.aborted) return null;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
