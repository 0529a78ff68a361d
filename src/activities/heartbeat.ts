import { Context } from '@temporalio/activity';

/** Tells Temporal that this worker is alive while `work` runs. It is also how a cancellation gets here. */
export async function withHeartbeat<T>(work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), Math.min((context.info.heartbeatTimeoutMs ?? 3000) / 4, 1000));
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}
