import { readFile, truncate } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { PARALLELISM } from '../../airflow/environment.js';
import { AIRFLOW_VERSION } from '../../airflow/install.js';
import { BenchError } from '../errors.js';
import { startAirflow } from './server.js';
import { countDeliveries } from './verify.js';

/** @typedef {Awaited<ReturnType<typeof openAirflowRig>>} AirflowRig */

const POLL_MS = 50;

/** The first task of each executor process is slow, and so is the first that each API worker serves. */
const WARM_UP = Array.from({ length: PARALLELISM }, (_, index) => ({ id: `warm-up-${index}`, on: 'bench://warm-up' }));

/**
 * What the workloads need of Airflow.
 * @param {import('./programs.js').Programs} programs
 * @param {import('./setups.js').Setup} setup
 * @param {import('./server.js').Twin[]} measured
 */
export async function openAirflowRig(programs, setup, measured) {
  const twins = [...WARM_UP, ...measured];
  const { api, ask, until, startsFile, stop } = await startAirflow(programs, setup, twins);
  const { ids, postgres } = await ask(
    "select json_object_agg(name, id) as ids, current_setting('server_version') as postgres from asset",
  );
  let published = 0;

  async function publish(asset, extra = {}) {
    await api.publish(ids[asset], extra);
    published++;
  }

  function idle() {
    return until('Airflow is idle', async () => {
      const { busy } = await ask(`select exists (select from asset_dag_run_queue)
        or exists (select from dag_run where state in ('queued', 'running')) as busy`);
      return !busy;
    });
  }

  const starts = async () => (await readFile(startsFile, 'utf8')).split('\n').slice(0, -1).map(Number);

  /** Tasks run in other processes, so the clock for both ends is the system's. */
  async function timeEvent(asset, tasks) {
    await truncate(startsFile);
    const from = Date.now();
    await publish(asset);
    await until(`${tasks} of Airflow's tasks have started`, async () => (await starts()).length >= tasks, POLL_MS);
    await idle();
    const times = await starts();
    if (times.length !== tasks) throw new BenchError(`Airflow started ${times.length} tasks, and not ${tasks}.`);
    return Math.max(...times) - from;
  }

  for (let round = 0; round < 2; round++) await timeEvent(WARM_UP[0].on, WARM_UP.length);

  return {
    setup: setup.name,
    version: `Airflow ${AIRFLOW_VERSION}, PostgreSQL ${postgres}`,
    publish,
    idle,
    /**
     * The times from an event until `tasks` tasks have started. Each is taken when all earlier runs have ended.
     * @param {{ warmUp: number, samples: number }} plan
     * @param {string} asset
     * @param {number} tasks
     */
    async timeEvents({ warmUp, samples }, asset, tasks) {
      for (let round = 0; round < warmUp; round++) await timeEvent(asset, tasks);
      const times = [];
      for (let round = 0; round < samples; round++) {
        // A run ends in a scheduler's loop. After a fixed pause, every event would meet the same point of its sleep.
        await sleep(100 + (setup.loop * (round + 0.5)) / samples);
        times.push(await timeEvent(asset, tasks));
      }
      return times;
    },
    verify: () => countDeliveries(ask, twins, published),
    close: stop,
  };
}
