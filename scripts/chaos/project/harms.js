import { execSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

/** Long enough for any process that should end to have done so. */
const LONG = 60_000;

/**
 * What an unruly task does in its first body, and the options that it has for that. `isLast` is set for those that are
 * running when the workers are killed at the end.
 * @type {Record<string, { act(isLast: boolean): unknown, options?: object }>}
 */
export const HARMS = {
  exit: { act: () => process.exit(3) },
  throw: {
    act() {
      setTimeout(() => {
        throw new Error('thrown from a timer');
      });
      return sleep(LONG);
    },
  },
  segfault: {
    act() {
      process.kill(process.pid, 'SIGSEGV');
      return sleep(LONG);
    },
  },
  memory: {
    options: { memory: '200MB' },
    async act() {
      const hoard = [];
      while (hoard.push(Buffer.alloc(2 ** 24, 1)) < 24) await sleep(10);
      await sleep(LONG);
      return hoard.length;
    },
  },
  spin: {
    options: { timeout: '3s' },
    act() {
      for (const until = Date.now() + LONG; Date.now() < until; );
    },
  },
  // Every task's heartbeatTimeout is 5 seconds.
  block: { act: (isLast) => void execSync(`sleep ${isLast ? LONG / 1000 : 7}`) },
};
