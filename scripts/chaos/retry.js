import { setTimeout as sleep } from 'node:timers/promises';
import { TidegateError } from '../../dist/model/base/errors.js';

const LONGEST_WAIT = 300_000;

/** The client of release 1, whose errors are of a class of its own, also calls a broken connection `invalid`. */
function isOutage(error) {
  if (error.code === 'invalid') return !(error instanceof TidegateError);
  return ['no-server', 'no-worker', 'busy'].includes(error.code);
}

/**
 * Tries again through any outage, as a careful caller does. An error that lasts for minutes is a finding.
 * @template T
 * @param {() => Promise<T>} work
 * @param {(error: any) => boolean} mayPass
 */
export async function untilDone(work, mayPass = isOutage) {
  for (const deadline = Date.now() + LONGEST_WAIT; ; await sleep(300)) {
    try {
      return await work();
    } catch (error) {
      if (!mayPass(error) || Date.now() > deadline) throw error;
    }
  }
}

/** Resolves to the first true result of `find`. */
export async function until(what, find) {
  for (const deadline = Date.now() + LONGEST_WAIT; Date.now() < deadline; await sleep(100)) {
    const found = find();
    if (found) return found;
  }
  throw new Error(`Waited ${LONGEST_WAIT / 1000} s in vain for ${what}.`);
}

/** For Temporal's own client, whose errors have none of Tidegate's codes. */
export const always = () => true;
