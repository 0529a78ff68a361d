import { readFile, truncate } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { BenchError } from '../errors.js';

const POLL_MS = 50;

/**
 * @typedef {object} Peer Another scheduler, each of whose tasks adds its start to a file.
 * @property {string} name
 * @property {string} startsFile
 * @property {number} loop Its sleep between two looks for work, in milliseconds.
 * @property {(asset: string) => Promise<unknown>} publish
 * @property {() => Promise<unknown>} idle Waits until all its runs have ended.
 * @property {typeof import('../measure.js').until} until
 */

/** @param {Peer} peer */
export function timingOf({ name, startsFile, loop, publish, idle, until }) {
  const starts = async () => (await readFile(startsFile, 'utf8')).split('\n').slice(0, -1).map(Number);

  /** Tasks run in other processes, so the clock for both ends is the system's. */
  async function timeEvent(asset, tasks) {
    await truncate(startsFile);
    const from = Date.now();
    await publish(asset);
    await until(`${tasks} of ${name}'s tasks have started`, async () => (await starts()).length >= tasks, POLL_MS);
    await idle();
    const times = await starts();
    if (times.length !== tasks) throw new BenchError(`${name} started ${times.length} tasks, and not ${tasks}.`);
    return Math.max(...times) - from;
  }

  /**
   * The times from an event until `tasks` tasks have started. Each is taken when all earlier runs have ended.
   * @param {{ warmUp: number, samples: number }} plan
   * @param {string} asset
   * @param {number} tasks
   */
  return async function timeEvents({ warmUp, samples }, asset, tasks) {
    for (let round = 0; round < warmUp; round++) await timeEvent(asset, tasks);
    const times = [];
    for (let round = 0; round < samples; round++) {
      // A run ends in a scheduler's loop. After a fixed pause, every event would meet the same point of its sleep.
      await sleep(100 + (loop * (round + 0.5)) / samples);
      times.push(await timeEvent(asset, tasks));
    }
    return times;
  };
}
