import { PARALLELISM } from '../../airflow/environment.js';
import { AIRFLOW_VERSION } from '../../airflow/install.js';
import { timingOf } from '../peers/timing.js';
import { startAirflow } from './server.js';
import { countDeliveries } from './verify.js';

/** @typedef {Awaited<ReturnType<typeof openAirflowRig>>} AirflowRig */

/** The first task of each executor process is slow, and so is the first that each API worker serves. */
const WARM_UP = Array.from({ length: PARALLELISM }, (_, index) => ({ id: `warm-up-${index}`, on: 'bench://warm-up' }));

/**
 * What the workloads need of Airflow.
 * @param {import('../peers/programs.js').Programs} programs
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

  const timeEvents = timingOf({ name: 'Airflow', startsFile, loop: setup.loop, publish, idle, until });
  await timeEvents({ warmUp: 2, samples: 0 }, WARM_UP[0].on, WARM_UP.length);

  return {
    setup: setup.name,
    version: `Airflow ${AIRFLOW_VERSION}, PostgreSQL ${postgres}`,
    publish,
    idle,
    timeEvents,
    verify: () => countDeliveries(ask, twins, published),
    close: stop,
  };
}
