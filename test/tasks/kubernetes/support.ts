import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import { afterAll, beforeAll, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { startCluster } from '../../../scripts/kubernetes/cluster.js';

export const PATIENTLY = { timeout: 60_000, interval: 100 };

/** The objects in a page's first block of YAML. */
export function manifestOf(page) {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync(page, 'utf8'));
  return parseAllDocuments(yaml).map((document) => document.toJS());
}

export function pathOf({ apiVersion, kind }, namespace) {
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s`;
}

/** What RBAC calls a request, as in "list pods". Undefined for one that every user may make. */
function verbOf(method, url) {
  const [, resource, name, part] = /\/namespaces\/[^/]+\/(\w+)(?:\/([^/?]+)(\/\w+)?)?/.exec(url) ?? [];
  const reading = name ? 'get' : url.includes('watch=true') ? 'watch' : 'list';
  return resource && `${{ POST: 'create', DELETE: 'delete', GET: reading }[method]} ${resource}${part ?? ''}`;
}

/** Stands before the API server. It notes each request, and `spoil` may answer in the server's place. */
async function startProxy({ server: target, tls }) {
  const open = new Set();
  const proxy = { requests: [], spoil: undefined };
  const server = createServer(tls, (incoming, response) => {
    const { method, url, headers } = incoming;
    const verb = verbOf(method, url);
    proxy.requests.push(verb);
    const entry = { verb, response };
    open.add(entry);
    response.on('close', () => open.delete(entry));
    const forward = (
      onAnswer = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)).flushHeaders(),
    ) => {
      const sent = request(target + url, { method, headers, ca: tls.cert }, (answer) => {
        onAnswer(answer.on('error', () => response.destroy()));
      });
      response.on('close', () => sent.destroy());
      incoming.pipe(sent.on('error', () => response.destroy()));
    };
    if (!proxy.spoil?.({ verb, response, forward })) forward();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(proxy, {
    url: `https://127.0.0.1:${server.address().port}`,
    open: (verb) => [...open].filter((each) => each.verb === verb).map(({ response }) => response),
    cut: () => server.closeAllConnections(),
    stop: () => server.close().closeAllConnections(),
  });
}

/** One cluster for a file. Its members exist once the tests begin. */
export function sharedCluster(definitions) {
  const proxies = [];
  const k = {
    /**
     * A namespace with the manual's role, and a connection of the same name that leads there through a proxy, as the
     * manual's service account.
     */
    async tenant(namespace, edit = (rules) => rules) {
      await k.call('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
      for (const object of manifestOf('docs/guides/kubernetes.md'))
        await k.call(
          'POST',
          pathOf(object, namespace),
          object.rules ? { ...object, rules: edit(object.rules) } : object,
        );
      const account = `/api/v1/namespaces/${namespace}/serviceaccounts`;
      await vi.waitFor(() => k.call('GET', `${account}/default`), PATIENTLY);
      const { token } = (await k.call('POST', `${account}/tidegate-worker/token`, { spec: {} })).status;
      const proxy = await startProxy(k);
      proxies.push(proxy);
      const signIn = (user) => k.kubeconfig(namespace, user, { namespace, cluster: { server: proxy.url } });
      const kubeconfig = await signIn({ token });
      vi.stubEnv(
        `TIDEGATE_CONN_${namespace.toUpperCase()}`,
        JSON.stringify({ extra: { kube_config_path: kubeconfig } }),
      );
      return { proxy, kubeconfig, token, signIn };
    },
    /** Every pod of a DAG that the node has had. */
    podsOf: (dag) => k.kubelet.pods().filter(({ metadata }) => metadata.labels['tidegate/dag'] === dag),
    /** A DAG's Jobs, pods and Secrets that are in the cluster now. */
    async objectsOf(dag) {
      const paths = ['/apis/batch/v1/jobs', '/api/v1/pods', '/api/v1/secrets'];
      const lists = await Promise.all(paths.map((path) => k.call('GET', `${path}?labelSelector=tidegate/dag=${dag}`)));
      const [jobs, pods, secrets] = lists.map(({ items }) => items);
      return { jobs, pods, secrets };
    },
  };
  beforeAll(async () => {
    Object.assign(k, await startCluster(definitions));
  }, 600_000);
  afterAll(async () => {
    vi.unstubAllEnvs();
    for (const proxy of proxies) proxy.stop();
    await k.stop?.();
  });
  return k;
}
