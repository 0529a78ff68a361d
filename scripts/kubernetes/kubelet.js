// A stand-in for the kubelet of one node. It reports its pods to the real API server, and serves their logs to it.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { LOOPBACK } from '../../dist/dev/ports.js';
import { Pod } from './pod.js';

const NODE = 'stand-in';
const CAPACITY = { cpu: '64', memory: '64Gi', pods: '500' };

export async function startKubelet(api, folder, tls) {
  /** Every pod that this node has had, by uid. */
  const pods = new Map();
  const followers = new Set();

  const server = createServer(tls, (request, response) => {
    const { pathname, searchParams } = new URL(request.url, `https://${LOOPBACK}`);
    const [, , namespace, name, container] = pathname.split('/');
    const pod = [...pods.values()].find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
    const log = pod?.logs.get(container);
    if (!log) return response.writeHead(400).end(`container "${container}" in pod "${name}" is waiting to start`);
    const since = Date.parse(searchParams.get('sinceTime') ?? '1970');
    const send = ({ at, text }) => {
      const stamp = searchParams.has('timestamps') ? `${new Date(at).toISOString().replace('Z', '000000Z')} ` : '';
      if (at >= since) response.write(`${stamp}${text}\n`);
    };
    response.flushHeaders();
    log.lines.forEach(send);
    if (log.hasEnded || !searchParams.has('follow')) return response.end();
    const follower = { pod, response };
    followers.add(follower);
    log.on('line', send).on('end', () => response.end());
    response.on('close', () => followers.delete(follower) && log.off('line', send));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  await api.call('POST', '/api/v1/nodes', {
    metadata: { name: NODE },
    status: {
      capacity: CAPACITY,
      allocatable: CAPACITY,
      conditions: [{ type: 'Ready', status: 'True' }],
      addresses: [{ type: 'InternalIP', address: LOOPBACK }],
      daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
    },
  });

  const watch = await api.open(
    'GET',
    `/api/v1/pods?watch=true&timeoutSeconds=7200&fieldSelector=spec.nodeName=${NODE}`,
  );
  const changes = createInterface({ input: watch }).on('error', () => {});
  changes.on('line', (line) => {
    const { type, object } = JSON.parse(line);
    const { uid, deletionTimestamp } = object.metadata;
    if (!pods.has(uid)) pods.set(uid, new Pod(api, object, join(folder, 'pods', uid)));
    if (deletionTimestamp || type === 'DELETED') void pods.get(uid).remove();
  });

  return {
    /** Every pod that has been given to this node, also those that are gone. */
    pods: () => [...pods.values()],
    /** Cuts the streams of a pod's log in the middle of a line. */
    breakLogs(pod) {
      for (const { response, ...follower } of followers) {
        if (follower.pod === pod) response.write(`${new Date().toISOString()} half a li`, () => response.destroy());
      }
    },
    async stop() {
      changes.close();
      watch.destroy();
      await Promise.all([...pods.values()].map((pod) => pod.halt('SIGKILL')));
      server.closeAllConnections();
      server.close();
    },
  };
}
