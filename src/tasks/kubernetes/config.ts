import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Connection } from '../../define/secrets.js';
import { invalid, messageOf, show, suggest } from '../../model/base/errors.js';

// Which cluster a task uses. The client's own default is whatever `kubectl` last pointed at, or else localhost:8080.

type Env = Record<string, string | undefined>;
type NewConfig = () => KubeConfig;

const CONTEXT = 'TIDEGATE_KUBE_CONTEXT';

/** A config whose current context is the one to use. */
export function configOfWorker(create: NewConfig, env: Env): KubeConfig {
  const files = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const context = env[CONTEXT] || undefined;
  if (files.length > 0) return choose(fromFiles(create, files), context, 'KUBECONFIG', `Set ${CONTEXT} on the worker`);
  if (context) return choose(fromFiles(create, [homeConfig()]), context, homeConfig(), `Set ${CONTEXT} on the worker`);
  if (env.KUBERNETES_SERVICE_HOST) return inCluster(create);
  throw invalid(
    `no Kubernetes cluster is chosen, and the worker does not run in one. Set KUBECONFIG on the worker, set ${CONTEXT} to a context of ~/.kube/config, or give the task a connection. The current context of ~/.kube/config is never used unasked, since it may be production.`,
  );
}

/** The extras are those of Airflow's Kubernetes connection. */
export function configOfConnection(create: NewConfig, connection: Connection, name: string): KubeConfig {
  const { type, host, port, password, schema, extra } = connection;
  const field = (key: string): string | undefined => {
    const value = extra[key] ?? extra[`extra__kubernetes__${key}`] ?? '';
    return (typeof value === 'object' ? JSON.stringify(value) : String(value)) || undefined;
  };
  const what = `the connection ${show(name)}`;
  const [path, text, context] = ['kube_config_path', 'kube_config', 'cluster_context'].map(field);
  const remedy = 'Set its extra cluster_context';
  let config = create();
  if (/^true$/i.test(field('in_cluster') ?? '')) config = inCluster(create);
  else if (text) {
    read(`the kube_config of ${what}`, () => config.loadFromString(text));
    choose(config, context, what, remedy);
  } else if (type === 'https' && host) {
    const server = `https://${host.includes(':') ? `[${host}]` : host}${port ? `:${port}` : ''}${schema ? `/${schema}` : ''}`;
    config.loadFromClusterAndUser(
      { name, server, caFile: field('ca_file'), skipTLSVerify: false },
      { name, token: password },
    );
  } else if (path || context) config = choose(fromFiles(create, [path ?? homeConfig()]), context, what, remedy);
  else {
    throw invalid(
      `${what} names no cluster. Make it https://:TOKEN@host, or give it the extra in_cluster, kube_config_path, kube_config or cluster_context.`,
    );
  }
  const namespace = field('namespace');
  if (namespace) config.contexts = config.contexts.map((each) => ({ ...each, namespace }));
  return config;
}

function homeConfig(): string {
  return join(homedir(), '.kube', 'config');
}

function inCluster(create: NewConfig): KubeConfig {
  const config = create();
  config.loadFromCluster();
  if (existsSync(config.getCurrentUser()?.authProvider.config.tokenFile)) return config;
  throw invalid(
    `the worker has no token of a service account. Run it in a pod whose automountServiceAccountToken is not false.`,
  );
}

/** As in kubectl, the first file that has a name wins, and one that is missing is passed over. */
function fromFiles(create: NewConfig, files: string[]): KubeConfig {
  const found = files.filter((file) => existsSync(file));
  if (found.length === 0) throw invalid(`the kubeconfig ${files.join(', ')} does not exist on the worker.`);
  const all = create();
  for (const file of found) {
    const one = create();
    read(`the kubeconfig ${file}`, () => one.loadFromFile(file));
    all.clusters.push(...one.clusters);
    all.users.push(...one.users);
    all.contexts.push(...one.contexts);
  }
  return all;
}

function read(what: string, load: () => void): void {
  try {
    load();
  } catch (error) {
    // The parser goes on to quote the file, which holds credentials.
    throw invalid(`${what} cannot be read: ${messageOf(error).split('\n')[0]}. Check it with kubectl.`);
  }
}

/** The current context does not count: it changes with each `kubectl config use-context`. */
function choose(config: KubeConfig, wanted: string | undefined, source: string, remedy: string): KubeConfig {
  const names = [...new Set(config.contexts.map(({ name }) => name))];
  const name = wanted ?? (names.length === 1 ? names[0] : undefined);
  const list = names.slice(0, 10).map(show).join(', ');
  if (names.length === 0) throw invalid(`${source} has no context. Check it with kubectl.`);
  if (name === undefined) throw invalid(`${source} has several contexts. ${remedy} to the one for tasks: ${list}.`);
  if (!names.includes(name))
    throw invalid(`${source} has no context ${show(name)}.${suggest(name, names) || ` It has ${list}.`}`);
  config.setCurrentContext(name);
  if (!config.getCurrentCluster())
    throw invalid(`the context ${show(name)} of ${source} names a cluster that is not there.`);
  return config;
}
