import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { startCluster } from '../../kubernetes/cluster.js';
import { stopAtEnd } from '../cleanup.js';
import { TASKS, waiting } from '../dags/pods.js';
import { until } from '../measure.js';
import { costOfWaiting, countProcesses } from './remote.js';

/** @type {import('../main.js').Workload} */
export const pods = {
  name: 'pods',
  definitions: 'pods',
  needsLinux: true,
  async run({ tidegate }) {
    const cluster = await startCluster();
    const stop = stopAtEnd(cluster.stop);
    process.env.TIDEGATE_CONN_CLUSTER = JSON.stringify({ extra: { kube_config_path: cluster.admin } });
    let [requests, logs] = [0, 0];
    const count = ({ request }) => {
      if (request.getHeader('user-agent') !== 'tidegate') return;
      requests++;
      if (request.path.includes('follow=true')) logs++;
    };
    subscribe('http.client.request.start', count);
    const spares = countProcesses();
    const { id } = await tidegate.trigger(waiting);
    await until('all the pods run', async () => logs >= TASKS, 200);

    const { slots, processes, perSecond } = await costOfWaiting(tidegate, waiting, id, spares, () => requests);
    for (const pod of cluster.kubelet.pods()) pod.release();
    const { error } = await tidegate.wait(waiting, id);
    const ran = cluster.kubelet.pods().length;
    if (error || ran !== TASKS) throw new Error(error ?? `${TASKS} tasks ran ${ran} pods.`);
    unsubscribe('http.client.request.start', count);
    await stop();
    return [
      { label: `${TASKS} tasks that wait on pods: slots held`, unit: 'slots', value: slots, limit: 0 },
      { label: 'Task processes beyond the spare', unit: 'processes', value: processes, limit: 0 },
      { label: 'Their requests to Kubernetes while they wait', unit: 'requests/s', value: perSecond, limit: 1 },
      { label: 'All requests for each pod', unit: 'requests', value: requests / TASKS, limit: 8 },
    ];
  },
};
