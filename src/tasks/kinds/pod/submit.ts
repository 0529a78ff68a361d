import { buildJob, FILES } from '../../../core/kubernetes/job.js';
import { marksOf, type Owner } from '../../../core/kubernetes/names.js';
import type { PodFailure } from '../../../core/kubernetes/progress.js';
import { invalid, isOutage } from '../../../model/base/errors.js';
import { byteLength } from '../../../model/base/json.js';
import { formatBytes, LIMITS } from '../../../model/base/limits.js';
import type { Attempt } from '../../attempts/attempt.js';
import { refusalOf } from '../../kubernetes/errors.js';
import { podsOf } from '../../kubernetes/job-watch.js';
import { create, type Place, read, remove, secretFinder, untilGone } from '../../kubernetes/objects.js';
import { RemoteFailure } from '../../remote/shape.js';
import { contextText, eventLines } from '../command/files.js';
import type { PlainPod } from './kind.js';

export function podError(reason: PodFailure, message: string, exitCode: number | null = null): Error {
  return Object.assign(new RemoteFailure(message, 'PodError'), { reason, exitCode });
}

function refusal({ message }: Error): Error {
  return podError(/exceeded quota/.test(message) ? 'quota' : 'config', message);
}

/** The Job comes first, so that its Secret has an owner from the start and can never be left behind. The pod waits for it. */
export async function submitJob(
  attempt: Attempt,
  place: Place,
  namespace: string,
  key: string,
  settings: PlainPod,
): Promise<void> {
  const { api, name, signal } = place;
  const owner: Owner = { ...attempt.context, key };
  const { job, secrets } = buildJob(settings, name, owner, secretFinder(attempt));
  const stringData = await withFiles(attempt, settings, secrets);
  const { metadata } = await create(place, job, refusal);
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name, uid: metadata.uid }];
  const body = { metadata: { name, ...marksOf(owner), ownerReferences }, immutable: true, stringData };
  try {
    await api.call('POST', `/api/v1/namespaces/${namespace}/secrets`, { body, signal });
  } catch (error) {
    if (refusalOf(error)?.reason === 'AlreadyExists') return;
    if (isOutage(error) || !refusalOf(error)) throw error;
    await stopJob(place, namespace);
    throw refusal(error as Error);
  }
}

export async function stopJob(place: Place, namespace: string): Promise<void> {
  await remove(place, 'Foreground');
  await untilGone(async () => {
    // The Job goes last, unless somebody has deleted it and left its pod.
    const pods = await podsOf(place, namespace);
    const job = pods.length === 0 ? await read(place) : undefined;
    return job ? [job] : pods;
  }, place.signal);
}

async function withFiles(
  attempt: Attempt,
  settings: PlainPod,
  secrets: Record<string, string>,
): Promise<Record<string, string>> {
  const context = contextText(attempt, settings.params);
  const limit = `the ${formatBytes(LIMITS.podInputBytes)} that a Kubernetes Secret holds`;
  let room = LIMITS.podInputBytes - byteLength(context + Object.values(secrets).join(''));
  if (room < 0)
    throw invalid(
      `its context and env are over ${limit}. Have the tasks that it needs return less, or store the data elsewhere.`,
    );
  let events = '';
  for await (const lines of settings.events ? eventLines(attempt) : []) {
    room -= lines.length;
    if (room < 0)
      throw invalid(
        `the run's events are over ${limit}. Set events: false, and pass what the pod needs of them in args or env.`,
      );
    events += lines;
  }
  return { ...secrets, [FILES.context]: context, [FILES.events]: events };
}
