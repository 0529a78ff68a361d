import type * as Client from '@kubernetes/client-node';
import { KEY_LABEL } from '../../core/kubernetes/names.js';
import type { KubernetesObject } from '../../core/kubernetes/objects.js';
import { invalid, show, TidegateError } from '../../model/base/errors.js';
import { hash } from '../../model/base/json.js';
import { MINUTE } from '../../model/base/time.js';
import { loadPeer } from '../../watchers/drivers/base/peers.js';
import type { Attempt } from '../attempts/attempt.js';
import { environmentWith } from '../project-code.js';
import { readConnection } from '../remote/connection.js';
import { Api } from './api.js';
import { configOfConnection, configOfWorker } from './config.js';
import { type Collection, Informer } from './informer.js';

/** Each renewed token adds one. */
const MOST_CLUSTERS = 50;
const clusters = new Map<string, Cluster>();

/** How a task finds its cluster again. */
export type ClusterRef = { connection: string | null; server: string };

/** A group, a resource and the verbs on it, as in a role. */
export type Rule = [group: string, resource: string, verbs: string[]];

/** One cluster as one user, shared by a worker's tasks. */
export class Cluster {
  private readonly informers = new Map<string, unknown>();
  private readonly permitted = new Map<string, { until: number; isAllowed: Promise<boolean> }>();

  constructor(
    readonly api: Api,
    /** For a task that names none. */
    readonly namespace: string,
  ) {}

  /** Subscribe at once, or its watch never ends. */
  informer<T extends KubernetesObject>(collection: Collection<T>): Informer<T> {
    const key = `${collection.path}#${collection.trim.name}`;
    if (!this.informers.has(key))
      this.informers.set(key, new Informer(this.api, collection, () => this.informers.delete(key)));
    return this.informers.get(key) as Informer<T>;
  }

  /** Throws if the user lacks any of these verbs, so that no work starts which could not be followed or stopped. */
  async require(rules: Rule[], namespace: string | null, signal: AbortSignal): Promise<void> {
    const lacking = await Promise.all(
      rules.map(async ([group, resource, verbs]) => {
        const answers = await Promise.all(verbs.map((verb) => this.may({ group, resource, verb, namespace })));
        const missing = verbs.filter((_, n) => !answers[n]);
        return missing.length > 0 ? [`${missing.join(', ')} on ${resource}${group ? `.${group}` : ''}`] : [];
      }),
    );
    signal.throwIfAborted();
    if (lacking.flat().length === 0) return;
    const who = await this.api
      .call<{ status: { userInfo: { username: string } } }>(
        'POST',
        '/apis/authentication.k8s.io/v1/selfsubjectreviews',
        { body: {}, signal },
      )
      .then(
        ({ status }) => JSON.stringify(status.userInfo.username),
        () => 'the worker',
      );
    const place = namespace === null ? 'across the cluster' : `in the namespace ${show(namespace)}`;
    throw new TidegateError(
      'denied',
      `Kubernetes' RBAC denies ${who} these verbs ${place}: ${lacking.flat().join('; ')}. Add them to its role. Nothing was started.`,
    );
  }

  private may(resourceAttributes: object): Promise<boolean> {
    const key = JSON.stringify(resourceAttributes);
    const known = this.permitted.get(key);
    if (known && Date.now() < known.until) return known.isAllowed;
    // Other tasks share the answer, so no one task may abort the call.
    const call = { body: { spec: { resourceAttributes } }, signal: AbortSignal.timeout(2 * MINUTE) };
    const isAllowed = this.api
      .call<{ status: { allowed: boolean } }>('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', call)
      .then(({ status }) => status.allowed);
    const forget = (): boolean => this.permitted.delete(key);
    isAllowed.then((yes) => yes || forget(), forget);
    this.permitted.set(key, { until: Date.now() + 5 * MINUTE, isAllowed });
    return isAllowed;
  }
}

/** Reads the settings anew each time, so that a renewed token is found. */
export async function findCluster(attempt: Attempt, connection: string | null): Promise<Cluster> {
  const { root, env } = attempt.code.project;
  const { KubeConfig } = await loadPeer<typeof Client>('@kubernetes/client-node', root);
  const create = (): Client.KubeConfig => new KubeConfig();
  const chosen =
    connection === null
      ? configOfWorker(create, environmentWith(env))
      : configOfConnection(create, await readConnection(attempt, connection), connection);
  const [context, user] = [chosen.getContextObject(chosen.currentContext), chosen.getCurrentUser()];
  const options = {
    clusters: [chosen.getCurrentCluster()],
    // The client applies a cluster's certificate authority only if there is a user.
    users: [user ?? { name: context?.user }],
    contexts: [context],
    currentContext: chosen.currentContext,
  };
  const key = hash(JSON.stringify(options), 32);
  const load = (): Client.KubeConfig => {
    const config = create();
    config.loadFromOptions(structuredClone(options));
    return config;
  };
  const cluster = clusters.get(key) ?? new Cluster(new Api(load), context?.namespace?.trim() || 'default');
  clusters.delete(key);
  clusters.set(key, cluster);
  if (clusters.size > MOST_CLUSTERS) clusters.delete(clusters.keys().next().value as string);
  return cluster;
}

/** In another cluster the work would seem to have been deleted, and a retry would run it twice. */
export async function clusterAt(attempt: Attempt, { connection, server }: ClusterRef): Promise<Cluster> {
  const cluster = await findCluster(attempt, connection);
  if (cluster.api.server === server) return cluster;
  throw invalid(
    `its work is in the cluster at ${server}, but this worker is set up for ${cluster.api.server}. Give all workers the same address.`,
  );
}

/** What tasks have created under `path`, grouped by the task's key. */
export function createdByTasks<T extends KubernetesObject>(path: string, trim: (object: T) => T): Collection<T> {
  return { path, labelSelector: KEY_LABEL, groupOf: ({ metadata }) => metadata.labels?.[KEY_LABEL], trim };
}
