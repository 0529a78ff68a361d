// Scenarios of work that runs elsewhere: on a real Kubernetes control plane, and on stand-ins for Airflow.
import { startEventTable } from '../airflow/stand-in-events.js';
import { standInWithRuns } from '../airflow/stand-in-runs.js';
import { startCluster } from '../kubernetes/cluster.js';
import { until } from './until.js';

const SHARED = 's3://corpus/shared';

/**
 * Starts the other systems, gives the worker its connections to them, and returns the scenarios.
 * @param {(end: () => unknown) => void} atEnd
 * @returns {Promise<import('./scenarios.js').Act>}
 */
export async function remoteWork(atEnd) {
  const airflow = await standInWithRuns('v2', { legacy: {}, endless: {} });
  atEnd(airflow.stop);
  const table = await startEventTable('v2', { uris: [SHARED] });
  atEnd(table.stop);
  const cluster = await startCluster();
  atEnd(cluster.stop);
  Object.assign(process.env, {
    TIDEGATE_CONN_RUNS: airflow.login,
    TIDEGATE_CONN_EVENTS: table.login,
    KUBECONFIG: cluster.admin,
  });
  const active = (dag) => until(`a run of ${dag} in Airflow`, async () => airflow.active(dag)[0]);

  return {
    async airflowRuns(w) {
      await w.tidegate.trigger('in-airflow', { id: 'retried' });
      airflow.end(await active('legacy'), 'failed', { tasks: [{ task_id: 'load', state: 'failed' }], log: 'no table' });
      airflow.end(await active('legacy'), 'success');
      await w.succeeded('in-airflow', 'retried');
      await w.tidegate.trigger('in-airflow', { id: 'cancelled' });
      await w.deferred('in-airflow', 'cancelled', 'run');
      await w.tidegate.cancel('in-airflow', 'cancelled');
      await w.tidegate.wait('in-airflow', 'cancelled');
      await w.tidegate.trigger('too-long-in-airflow', { wait: true });
    },
    async airflowEvents(w) {
      await w.publish('shared', { id: 'ours' });
      await until('an event to reach Airflow', async () => table.extrasOf(SHARED).length > 0);
      table.add(SHARED, { extra: { rows: 2 }, dag: 'load' });
      await until('an event to be mirrored', async () => (await w.tidegate.events('shared')).length > 1);
    },
    async kubernetes(w) {
      await w.tidegate.trigger('in-kubernetes', { id: 'first' });
      await w.succeeded('in-kubernetes', 'first');
    },
  };
}
