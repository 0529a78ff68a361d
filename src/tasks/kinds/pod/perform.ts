import { buildJob, mainOf } from '../../../core/kubernetes/job.js';
import { keyHash, nameFor } from '../../../core/kubernetes/names.js';
import { conditionOf, type Job } from '../../../core/kubernetes/objects.js';
import { progressOf } from '../../../core/kubernetes/progress.js';
import { clip, messageOf, show, TidegateError } from '../../../model/base/errors.js';
import type { Json, JsonObject } from '../../../model/base/json.js';
import type { TaskOutput } from '../../../model/runs/attempt.js';
import type { Attempt } from '../../attempts/attempt.js';
import { type Cluster, type ClusterRef, clusterAt, findCluster, type Rule } from '../../kubernetes/cluster.js';
import { mayPass } from '../../kubernetes/errors.js';
import { JobWatch, type Outcome, podsOf } from '../../kubernetes/job-watch.js';
import { type Place, read, remove, secretFinder } from '../../kubernetes/objects.js';
import type { LogCursor } from '../../kubernetes/pod-log.js';
import { performRemote } from '../../remote/perform.js';
import type { RemoteHandle, RemoteKind } from '../../remote/shape.js';
import { secretsOfVariable } from '../../secrets/sensitive.js';
import { OutputLines } from '../command/output-file.js';
import { Requests } from '../command/requests.js';
import { type PlainPod, pod } from './kind.js';
import { podError, stopJob, submitJob } from './submit.js';

/** Once it has an `outcome`, the Job may be gone. */
type JobRef = ClusterRef & { namespace: string; name: string; key: string; outcome?: Outcome };

/** Without the pod's log or the namespace's events a task says less, but still works. */
const RULES: Rule[] = [
  ['batch', 'jobs', ['create', 'get', 'list', 'watch', 'delete']],
  ['', 'pods', ['list', 'watch']],
  ['', 'secrets', ['create']],
];

const job: RemoteKind<PlainPod, JobRef, LogCursor> = {
  async settings(attempt) {
    const settings = await attempt.workOutOptions(pod);
    const variables = [
      ...Object.entries(settings.env),
      ...(mainOf(settings.template)?.env ?? []).map(({ name, value }) => [name, value] as const),
    ];
    for (const [name, value] of variables) attempt.log.masks.add(secretsOfVariable(name, String(value ?? '')));
    return settings;
  },
  preview(settings, attempt) {
    const { context } = attempt;
    const built = buildJob(
      settings,
      nameFor(`${context.dagId}-${context.taskId}`, ''),
      { ...context, key: '' },
      secretFinder(attempt),
    );
    const image = settings.image ?? mainOf(settings.template)?.image;
    return {
      does: `runs the image ${show(image)} in Kubernetes`,
      request: JSON.parse(JSON.stringify(built.job)) as JsonObject,
      example: 'null',
    };
  },
  async locate(settings, key, attempt) {
    const { connection = null } = settings;
    const cluster = await findCluster(attempt, connection);
    const namespace = settings.namespace ?? cluster.namespace;
    await cluster.require(RULES, namespace, attempt.signal);
    const { dagId, taskId } = attempt.context;
    return { connection, server: cluster.api.server, namespace, name: nameFor(`${dagId}-${taskId}`, key), key };
  },
  open: async (ref, attempt) => handleOf(ref, attempt),
};

export function perform(attempt: Attempt): Promise<TaskOutput> {
  return performRemote(attempt, job);
}

function handleOf(ref: JobRef, attempt: Attempt): RemoteHandle<PlainPod, LogCursor> {
  const { namespace, name, key } = ref;
  let { outcome } = ref;
  const path = `/apis/batch/v1/namespaces/${namespace}/jobs`;
  const placeIn = ({ api }: Cluster): Place => ({ api, path, name, label: keyHash(key), signal: attempt.signal });
  const place = async (): Promise<Place> => placeIn(await clusterAt(attempt, ref));
  return {
    what: `the Job "${name}" in the namespace "${namespace}"`,
    mayPass,
    submit: async (settings) => submitJob(attempt, await place(), namespace, key, settings),
    async stop() {
      const at = await place();
      // A Job that has succeeded unseen is left for an attempt to read, or else to its time to live.
      const found = outcome ? undefined : await read<Job>(at);
      if (found && conditionOf(found, 'Complete')) return true;
      // A sidecar keeps the Job from completing, and may be left running only if that attempt is sure to come.
      if (found && attempt.input.stopsForTimeout) {
        const progress = progressOf({ job: found, pod: (await podsOf(at, namespace))[0] });
        if (progress.state === 'exited' && progress.exitCode === 0) return true;
      }
      await stopJob(at, namespace);
      return outcome?.state === 'exited' && outcome.exitCode === 0;
    },
    async watch(watch, settings) {
      if (!outcome) {
        const cluster = await clusterAt(attempt, ref);
        const seen = await new JobWatch(cluster, placeIn(cluster), namespace, watch, settings.startTimeout).outcome();
        const mask = (text: string): string => attempt.log.masks.text(text);
        outcome = {
          ...seen,
          printed: mask(seen.printed),
          ...(seen.state === 'failed' && { message: mask(seen.message) }),
        };
        // Until the run has the outcome, the next attempt would need the Job to read it again.
        await watch.store({ ...ref, outcome });
      }
      if (outcome.state === 'failed' && !outcome.isOver) await stopJob(await place(), namespace);
      else if (!(settings.keep && outcome.isOver)) {
        await remove(await place(), 'Background').catch((error: unknown) => {
          attempt.signal.throwIfAborted();
          attempt.log.write('warn', `The Job could not be deleted: ${messageOf(error)}`);
        });
      }
      return resultOf(outcome, settings, attempt);
    },
  };
}

async function resultOf(
  outcome: Outcome,
  { command, skipExitCodes }: PlainPod,
  attempt: Attempt,
): Promise<Json | undefined> {
  const { printed } = outcome;
  if (outcome.state === 'failed') {
    const { reason, message } = outcome;
    throw podError(reason, reason === 'init' && printed ? `${message.replace(/\.$/, '')}: ${printed}` : message);
  }
  const { exitCode, output, isCut, room } = outcome;
  const skips = skipExitCodes.includes(exitCode);
  const requests = new Requests(attempt);
  let fault: string | undefined;
  try {
    if (isCut) {
      fault = `it wrote ${room} bytes or more to TIDEGATE_OUTPUT, and Kubernetes keeps no more than that, so none of it counts. Store the data elsewhere and pass its location.`;
    } else {
      const lines = new OutputLines((line) => requests.take(line));
      lines.push(Buffer.from(output));
      lines.end();
    }
    await requests.flush();
  } catch (error) {
    if (!(error instanceof TidegateError && error.code === 'invalid')) throw error;
    fault = error.message;
    await requests.flush();
  }
  if (exitCode !== 0 && !skips) {
    if (fault) attempt.log.write('warn', fault);
    const program = command ? show(clip(attempt.log.masks.text(command[0] as string), 200)) : 'its container';
    throw podError('exit', `${program} exited with code ${exitCode}${printed ? `: ${printed}` : ''}`, exitCode);
  }
  if (fault) throw podError('output', fault, exitCode);
  if (requests.skip || skips)
    attempt.skip(requests.skip?.reason ?? (skips ? `it exited with code ${exitCode}` : undefined));
  return requests.result;
}
