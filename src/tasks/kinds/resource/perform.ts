import { judgeResource } from '../../../core/kubernetes/conditions.js';
import { keyHash, marksOf, nameFor } from '../../../core/kubernetes/names.js';
import type { Resource } from '../../../core/kubernetes/objects.js';
import type { Manifest } from '../../../core/kubernetes/options.js';
import { refuseSecrets } from '../../../core/kubernetes/secrets.js';
import { invalid, show, suggest } from '../../../model/base/errors.js';
import { type JsonObject, sizeOf } from '../../../model/base/json.js';
import { formatBytes, LIMITS } from '../../../model/base/limits.js';
import { MINUTE, SECOND } from '../../../model/base/time.js';
import type { TaskOutput } from '../../../model/runs/attempt.js';
import type { Attempt } from '../../attempts/attempt.js';
import { type Cluster, type ClusterRef, clusterAt, createdByTasks, findCluster } from '../../kubernetes/cluster.js';
import { ifMissing, mayPass } from '../../kubernetes/errors.js';
import { Changes, create, isOwn, type Place, read, remove, secretFinder, untilGone } from '../../kubernetes/objects.js';
import { performRemote } from '../../remote/perform.js';
import { RemoteFailure, type RemoteHandle, type RemoteKind, type Watch } from '../../remote/shape.js';
import { type ResourceResult, type ResourceSettings, resource } from './kind.js';

type Conditions = Pick<ResourceSettings, 'successCondition' | 'failureCondition'>;
type ResourceRef = ClusterRef &
  Conditions & { path: string; kind: string; namespace: string | null; name: string; key: string };

interface Discovered {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** Is the same in each of a task's attempts, and in a rerun of it. */
const TASK_ANNOTATION = 'tidegate/idempotency-key';

const failure = (message: string): Error => new RemoteFailure(message, 'ResourceError');

const kind: RemoteKind<ResourceSettings, ResourceRef> = {
  async settings(attempt) {
    const settings = await attempt.workOutOptions(resource);
    const { manifest } = settings;
    if (!isSecret(manifest)) refuseSecrets(manifest, 'manifest', secretFinder(attempt));
    return settings;
  },
  preview: ({ manifest }) => ({
    does: `creates a ${manifest.kind} in Kubernetes`,
    request: isSecret(manifest) ? { ...manifest, data: '***', stringData: '***' } : manifest,
    example: '{"name": "x", "namespace": "default", "uid": "1", "status": {}}',
  }),
  async locate({ manifest, successCondition, failureCondition, connection: given }, key, attempt) {
    const { signal, context } = attempt;
    const { apiVersion, kind, metadata } = manifest;
    const connection = given ?? null;
    const cluster = await findCluster(attempt, connection);
    const group = apiVersion.includes('/') ? (apiVersion.split('/')[0] as string) : '';
    const root = `/${group ? 'apis' : 'api'}/${apiVersion}`;
    const known = (await cluster.api.call<Discovered>('GET', root, { signal }).catch(ifMissing))?.resources ?? [];
    const found = known.find((each) => each.kind === kind && !each.name.includes('/'));
    if (!found) {
      const remedy =
        suggest(
          kind,
          known.map((each) => each.kind),
        ) || ' Install its operator, or correct apiVersion.';
      throw invalid(`the cluster has no kind ${show(kind)} in ${show(apiVersion)}.${remedy}`);
    }
    const namespace = found.namespaced ? (metadata?.namespace ?? cluster.namespace) : null;
    const verbs = ['create', 'get', 'delete', ...(successCondition ? ['list', 'watch'] : [])];
    await cluster.require([[group, found.name, verbs]], namespace, signal);
    const path = `${root}${namespace ? `/namespaces/${namespace}` : ''}/${found.name}`;
    const name = metadata?.name ?? nameFor(metadata?.generateName ?? `${context.dagId}-${context.taskId}`, key);
    return {
      connection,
      server: cluster.api.server,
      path,
      kind,
      namespace,
      name,
      key,
      successCondition,
      failureCondition,
    };
  },
  open: async (ref, attempt) => handleOf(ref, attempt),
};

export function perform(attempt: Attempt): Promise<TaskOutput> {
  return performRemote(attempt, kind);
}

function isSecret({ apiVersion, kind }: Manifest): boolean {
  return apiVersion === 'v1' && kind === 'Secret';
}

function handleOf(ref: ResourceRef, attempt: Attempt): RemoteHandle<ResourceSettings> {
  const { path, kind, namespace, name, key } = ref;
  const what = `the ${kind} "${name}"${namespace ? ` in the namespace "${namespace}"` : ''}`;
  const placeIn = ({ api }: Cluster): Place => ({ api, path, name, label: keyHash(key), signal: attempt.signal });
  return {
    what,
    mayPass,
    async submit({ manifest }) {
      const place = placeIn(await clusterAt(attempt, ref));
      const { labels, annotations } = marksOf({ ...attempt.context, key });
      const { generateName: _, ...given } = manifest.metadata ?? {};
      const task = attempt.context.idempotencyKey;
      const metadata = {
        ...given,
        name,
        labels: { ...given.labels, ...labels },
        annotations: { ...given.annotations, ...annotations, [TASK_ANNOTATION]: task },
      };
      const submit = (): Promise<Resource> =>
        create(place, { ...manifest, metadata }, (error) => failure(error.message));
      let object = await submit();
      if (!isOwn(place, object) && object.metadata.annotations?.[TASK_ANNOTATION] === task) {
        attempt.log.write('info', `replacing ${what}, which an earlier attempt has left`);
        await removeAndWait(place, object);
        object = await submit();
      }
      if (!isOwn(place, object))
        throw failure(
          `${what} exists already, and is not this task's. Leave out metadata.name, so that each run has its own.`,
        );
    },
    async stop() {
      const place = placeIn(await clusterAt(attempt, ref));
      const object = await read(place);
      if (!object || !isOwn(place, object)) return false;
      const hasSucceeded = judgeResource(object, ref).state === 'succeeded';
      if (!hasSucceeded) await removeAndWait(place, object);
      return hasSucceeded;
    },
    async watch(watch, settings) {
      const cluster = await clusterAt(attempt, ref);
      const place = placeIn(cluster);
      const object = settings.successCondition
        ? await follow(cluster, place, what, watch, settings)
        : await readOwn(place, what);
      const result: ResourceResult = { name, namespace, uid: object.metadata.uid, status: object.status ?? null };
      if (sizeOf(result) <= LIMITS.resultBytes) return result;
      attempt.log.write('warn', `its status is over ${formatBytes(LIMITS.resultBytes)}, so the result has null for it`);
      return { ...result, status: null };
    },
  };
}

async function removeAndWait(place: Place, { metadata: { uid } }: Resource): Promise<void> {
  await remove(place, 'Foreground', uid);
  await untilGone(async () => {
    const object = await read(place);
    return object?.metadata.uid === uid ? [object] : [];
  }, place.signal);
}

async function readOwn(place: Place, what: string): Promise<Resource> {
  const object = await read<Resource>(place);
  if (object && isOwn(place, object)) return object;
  throw failure(`${what} was deleted before the task had seen it succeed.`);
}

async function follow(
  cluster: Cluster,
  place: Place,
  what: string,
  watch: Watch,
  settings: ResourceSettings,
): Promise<Resource> {
  const informer = cluster.informer(createdByTasks(place.path, trimResource));
  const changes = new Changes(place.signal);
  let decided: Resource | undefined;
  // Each version is judged, since a condition may hold only for a moment, or the object may be deleted as soon as it ends.
  const unsubscribe = informer.subscribe(place.label, (object) => {
    if (object?.metadata.name === place.name && judgeResource(object, settings).state !== 'waiting') decided ??= object;
    changes.notify();
  });
  try {
    for (let wait = SECOND; ; await changes.next(wait)) {
      if (informer.failure) throw informer.failure;
      if (!informer.isListed) continue;
      const cached = informer.objects(place.label).find(({ metadata }) => metadata.name === place.name);
      const object = decided ?? cached ?? (await readOwn(place, what));
      const { state, why } = judgeResource(object, settings);
      if (state === 'succeeded') return object;
      if (state === 'failed') throw failure(`${what} has failed: ${why}.`);
      watch.note(`whose ${why}`);
      wait = cached ? MINUTE : 5 * SECOND;
    }
  } finally {
    unsubscribe();
  }
}

function trimResource(object: Resource): Resource {
  const { managedFields: _, ...metadata } = object.metadata as Resource['metadata'] & JsonObject;
  return { ...object, metadata };
}
