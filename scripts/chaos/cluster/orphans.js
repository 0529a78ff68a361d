import { setTimeout as sleep } from 'node:timers/promises';
import { familyOf, HAS_PROC, isRunning } from '../../bench/processes.js';

const PATIENCE_MS = 10_000;

/**
 * Kills a worker at once. Resolves to the descendants that it had, which only Linux can list, each with its fate.
 * @param {import('node:child_process').ChildProcess} worker
 */
export async function killAndWatch(worker) {
  const descendants = HAS_PROC && worker.exitCode === null ? familyOf(worker.pid).slice(1) : [];
  worker.kill('SIGKILL');
  for (const deadline = Date.now() + PATIENCE_MS; descendants.some(isRunning) && Date.now() < deadline; )
    await sleep(100);
  return descendants.map((each) => ({ ...each, outlived: isRunning(each) }));
}
