import pTimeout from 'p-timeout';
import { formatDuration, LONGEST_TIMER } from '../model/base/time.js';

/** Milliseconds between the abort of a task's signal and the end of its process. */
export const TASK_GRACE = 5000;

export class TimeoutError extends Error {
  override readonly name = 'TimeoutError';

  constructor(timeout: number) {
    super(`it took longer than its timeout of ${formatDuration(timeout)}`);
  }
}

/** What stops users' code from outside. */
export interface Stop {
  /** Asks it to stop, within a grace period. */
  signal: AbortSignal;
  /** Ends the grace period: a retry may be about to start elsewhere. */
  overdue: AbortSignal;
}

/** A piece of work with one timeout, and the processes that it has running. */
export interface Scope extends Stop {
  /** The timeout begins with the first call of this, so that waiting for a process does not count. */
  startClock(): void;
  /** Until the next `startClock`, which goes on from the time that was left. */
  stopClock(): void;
  /** For good: something else keeps the time from here on. */
  dropClock(): void;
  /** The scope does not end before `work` has, which must therefore heed the signal. */
  track<T>(work: Promise<T>): Promise<T>;
}

/** Runs `work` until it ends, is stopped or times out. However it ends, its processes have stopped by then. */
export async function untilStopped<T>(
  outer: Stop,
  timeout: number | undefined,
  work: (scope: Scope) => Promise<T>,
): Promise<T> {
  outer.signal.throwIfAborted();
  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) =>
    stop.signal.addEventListener('abort', () => reject(stop.signal.reason)),
  );
  const onStop = (): void => stop.abort(outer.signal.reason);
  outer.signal.addEventListener('abort', onStop);
  const tracked = new Set<Promise<unknown>>();
  let timer: NodeJS.Timeout | undefined;
  // A longer timeout is left to Temporal.
  let isTimed = timeout !== undefined && timeout <= LONGEST_TIMER;
  let [used, since] = [0, 0];
  const scope: Scope = {
    signal: stop.signal,
    overdue: outer.overdue,
    startClock() {
      if (!isTimed || timeout === undefined || timer) return;
      since = performance.now();
      timer = setTimeout(() => stop.abort(new TimeoutError(timeout)), Math.max(timeout - used, 0));
    },
    stopClock() {
      if (timer) used += performance.now() - since;
      clearTimeout(timer);
      timer = undefined;
    },
    dropClock() {
      isTimed = false;
      clearTimeout(timer);
    },
    track(promise) {
      const forget = (): void => void tracked.delete(promise);
      tracked.add(promise);
      promise.then(forget, forget);
      return promise;
    },
  };
  try {
    return await Promise.race([stopped, work(scope)]);
  } finally {
    clearTimeout(timer);
    while (tracked.size > 0) await Promise.allSettled(tracked);
    outer.signal.removeEventListener('abort', onStop);
  }
}

/** Undefined if `work` takes longer than `millis`. It throws if `signal` aborts first. */
export function unlessLate<T>(millis: number, work: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
  return pTimeout(work, { milliseconds: Math.max(millis, 1), message: false, signal });
}
