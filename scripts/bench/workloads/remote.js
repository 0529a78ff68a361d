import { setTimeout as sleep } from 'node:timers/promises';
import { runWorkflowId, sideQueue } from '../../../dist/model/base/ids.js';
import { standInWithRuns } from '../../airflow/stand-in-runs.js';
import { stopAtEnd } from '../cleanup.js';
import { TASKS, waiting } from '../dags/remote.js';
import { until } from '../measure.js';
import { familyOf } from '../processes.js';

/** A worker ends a task process that has been idle for 30 s. */
const UNTIL_IDLE_END = 40_000;

export const countProcesses = () => familyOf(process.pid).filter(({ name }) => name === 'tidegate task').length;

/** What a run's tasks cost while they all wait. `requests` counts those to the other system so far. */
export async function costOfWaiting(tidegate, dag, id, spares, requests) {
  const before = requests();
  await sleep(UNTIL_IDLE_END);
  const perSecond = ((requests() - before) * 1000) / UNTIL_IDLE_END;
  const processes = Math.max(countProcesses() - spares, 0);
  // An activity on the side queue takes none of a worker's slots.
  const { raw } = await tidegate.temporal.client.workflow.getHandle(runWorkflowId(dag.id, id)).describe();
  const held = raw.pendingActivities.filter((each) => each.activityOptions.taskQueue.name !== sideQueue('bench'));
  return { slots: held.length, processes, perSecond };
}

/** @type {import('../main.js').Workload} */
export const remote = {
  name: 'remote',
  definitions: 'remote',
  needsLinux: true,
  async run({ tidegate }) {
    const airflow = await standInWithRuns('v2', { export: {} });
    const stop = stopAtEnd(() => airflow.stop());
    process.env.TIDEGATE_CONN_BENCH = airflow.login;
    const spares = countProcesses();
    const { id } = await tidegate.trigger(waiting);
    const allWait = async () => {
      const { tasks } = await tidegate.describeRun(waiting, id);
      return tasks.filter(({ state }) => state === 'deferred').length === TASKS;
    };
    await until('all the tasks wait on Airflow', allWait, 200);

    const { slots, processes, perSecond } = await costOfWaiting(
      tidegate,
      waiting,
      id,
      spares,
      () => airflow.requests.length,
    );
    for (const run of airflow.runs) airflow.end(run, 'success');
    await tidegate.wait(waiting, id);
    if (airflow.runs.length !== TASKS) throw new Error(`${TASKS} tasks started ${airflow.runs.length} runs.`);
    await stop();
    return [
      { label: `${TASKS} tasks that wait on Airflow: slots held`, unit: 'slots', value: slots, limit: 0 },
      { label: 'Task processes beyond the spare', unit: 'processes', value: processes, limit: 0 },
      { label: 'Their requests to Airflow', unit: 'requests/s', value: perSecond, limit: 1 },
    ];
  },
};
