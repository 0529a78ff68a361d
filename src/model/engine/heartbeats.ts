import { MINUTE, SECOND } from '../base/time.js';

/** How an activity that waits for a run shows that its worker is alive. */
export const RUN_WAIT = {
  quickFor: MINUTE,
  quickTimeout: 15 * SECOND,
  slowTimeout: 45 * SECOND,
  slowEvery: 30 * SECOND,
} as const;

/** A watcher moves to another worker this long after its last heartbeat. An idle one sends two in that time. */
export const WATCHER_TIMEOUT = 20 * SECOND;
