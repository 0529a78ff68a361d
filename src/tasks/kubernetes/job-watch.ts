import { KEY_LABEL, MAIN } from '../../core/kubernetes/names.js';
import type { ClusterEvent, Job, KubernetesObject, Pod } from '../../core/kubernetes/objects.js';
import {
  clearerOf,
  type Exited,
  type Failed,
  failedInit,
  giveUp,
  type Obstacle,
  type Progress,
  progressOf,
} from '../../core/kubernetes/progress.js';
import { causeIn } from '../../core/runs/failure-causes.js';
import { messageOf } from '../../model/base/errors.js';
import { MINUTE, SECOND } from '../../model/base/time.js';
import type { Watch } from '../remote/shape.js';
import { type Cluster, createdByTasks } from './cluster.js';
import type { Informer } from './informer.js';
import { Changes, type Place, read } from './objects.js';
import { type LogCursor, PodLog } from './pod-log.js';

/** Most pods start at once, and a namespace can have many events. */
const EVENTS_AFTER = 2 * SECOND;

/** `printed` is the cause that the log suggests. `isOver` says that no container runs any more. */
export type Outcome = (Exited | Failed) & { printed: string; isOver: boolean };

function podsPath(namespace: string): string {
  return `/api/v1/namespaces/${namespace}/pods`;
}

export async function podsOf({ api, label, signal }: Place, namespace: string): Promise<Pod[]> {
  const query = { labelSelector: `${KEY_LABEL}=${label}` };
  return (await api.call<{ items: Pod[] | null }>('GET', podsPath(namespace), { query, signal })).items ?? [];
}

/** Follows one Job to its end, through the watches that all tasks share. */
export class JobWatch {
  private readonly changes: Changes;
  private readonly unsubscribes: (() => void)[] = [];
  private readonly began = Date.now();
  /** When each kind of obstacle was first seen. */
  private readonly blockedSince = new Map<string, number>();
  private obstacle: Obstacle | undefined;
  private events: Informer<ClusterEvent> | undefined;
  private eventsOf: string | undefined;
  private hasWarnedOfEvents = false;
  /** As it was last seen. A pod that has gone tells why only in this. */
  private lastPod: Pod | undefined;
  private log: PodLog | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly place: Place,
    private readonly namespace: string,
    private readonly watch: Watch<LogCursor>,
    private readonly startTimeout: number | undefined,
  ) {
    this.changes = new Changes(place.signal);
  }

  async outcome(): Promise<Outcome> {
    const { cluster, place, changes } = this;
    const jobs = cluster.informer(createdByTasks(place.path, trimJob));
    const pods = cluster.informer(createdByTasks(podsPath(this.namespace), trimPod));
    const onPod = (pod?: Pod): void => {
      if (pod && pod.metadata.uid === (this.lastPod ?? pod).metadata.uid) this.lastPod = trimPod(pod);
      changes.notify();
    };
    this.unsubscribes.push(jobs.subscribe(place.label, changes.notify), pods.subscribe(place.label, onPod));
    try {
      for (let doubts = 0; ; await changes.next(this.log ? MINUTE : SECOND)) {
        if (jobs.failure ?? pods.failure) throw jobs.failure ?? pods.failure;
        if (!jobs.isListed || !pods.isListed) continue;
        let progress = this.progress(jobs.objects(place.label)[0], pods.objects(place.label));
        if (progress.state === 'failed' && progress.reason === 'deleted') {
          // The two watches may lag behind the cluster, and behind each other. A new Job is not in them at once.
          if (doubts++ === 0 && !this.lastPod) continue;
          progress = this.progress(await read<Job>(place), await podsOf(place, this.namespace));
        }
        const end = progress.state === 'starting' ? await this.whileStarting(progress.obstacle) : progress;
        if (end?.state === 'running') {
          this.watch.note();
          this.mainLog().follow();
        } else if (end) return await this.conclude(end);
      }
    } finally {
      for (const unsubscribe of this.unsubscribes) unsubscribe();
      await this.log?.stop();
    }
  }

  private progress(job: Job | undefined, pods: Pod[]): Progress {
    const { lastPod } = this;
    const present = lastPod ? pods.find(({ metadata }) => metadata.uid === lastPod.metadata.uid) : pods[0];
    this.lastPod = present ?? lastPod;
    const pod = present ?? (lastPod && { ...lastPod, metadata: { ...lastPod.metadata, deletionTimestamp: 'gone' } });
    const progress = progressOf({ job, pod });
    if (progress.state !== 'starting' || progress.obstacle || Date.now() - this.began < EVENTS_AFTER) {
      if (progress.state !== 'starting') this.watchEventsOf(undefined);
      return progress;
    }
    const uid = (pod ?? job)?.metadata.uid ?? '';
    this.watchEventsOf(uid);
    const version = ({ metadata }: ClusterEvent): number => Number(metadata.resourceVersion);
    const [event] = this.events?.objects(uid).sort((a, b) => version(b) - version(a)) ?? [];
    return progressOf({ job, pod, event });
  }

  /** Only events tell why a Job has no pod, or why a volume cannot be mounted. */
  private watchEventsOf(uid: string | undefined): void {
    if (uid === this.eventsOf) return;
    const leave = this.eventsOf === undefined ? undefined : this.unsubscribes.pop();
    [this.eventsOf, this.events] = [uid, undefined];
    if (uid !== undefined) {
      const path = `/api/v1/namespaces/${this.namespace}/events`;
      this.events = this.cluster.informer({
        path,
        groupOf: ({ involvedObject }) => involvedObject.uid,
        trim: trimEvent,
      });
      this.unsubscribes.push(this.events.subscribe(uid, this.changes.notify));
    }
    leave?.();
  }

  private async whileStarting(seen: Obstacle | undefined): Promise<Failed | undefined> {
    const [now, obstacle] = [Date.now(), clearerOf(this.obstacle, seen)];
    const failure = this.events?.failure;
    if (failure && !this.hasWarnedOfEvents) {
      this.hasWarnedOfEvents = true;
      await this.warn(`The pod has not started, and the events that may say why cannot be read: ${messageOf(failure)}`);
    }
    if (failure && (failure as { code?: string }).code !== 'denied') this.watchEventsOf(undefined);
    if (obstacle && !this.blockedSince.has(obstacle.reason)) {
      this.blockedSince.set(obstacle.reason, now);
      await this.warn(`The task waits, because ${obstacle.message}.`);
    }
    // The cause may change while one kind of obstacle stays, as when a missing volume follows a missing account.
    if (obstacle && this.obstacle && obstacle.patience < this.obstacle.patience && obstacle.reason !== 'image')
      this.blockedSince.set(obstacle.reason, now);
    this.obstacle = obstacle ?? this.obstacle;
    const isSlow = now - this.began > 5 * SECOND;
    this.watch.note(obstacle ? `but ${obstacle.message}` : isSlow ? 'whose pod has not started yet' : undefined);
    const blocked = now - (this.blockedSince.get(obstacle?.reason ?? '') ?? now);
    return giveUp(obstacle, { blocked, waited: now - this.began }, this.startTimeout);
  }

  private async conclude(end: Exited | Failed): Promise<Outcome> {
    const pod = this.lastPod;
    const init = pod && end.state === 'failed' && end.reason === 'init' ? failedInit(pod) : undefined;
    const log = pod && (init ? this.logOf(init.name) : this.mainLog());
    await log?.finish();
    const others = pod?.spec.containers.filter(({ name }) => name !== MAIN) ?? [];
    const main = pod?.status?.containerStatuses?.find(({ name }) => name === MAIN);
    const hasPodEnded = ['Succeeded', 'Failed'].includes(pod?.status?.phase ?? '');
    const isOver = hasPodEnded || (main?.state?.terminated !== undefined && others.length === 0);
    return { ...end, printed: causeIn(log?.printed ?? []), isOver };
  }

  private mainLog(): PodLog {
    this.log ??= this.logOf(MAIN);
    return this.log;
  }

  private logOf(container: string): PodLog {
    const path = `${podsPath(this.namespace)}/${this.lastPod?.metadata.name}`;
    return new PodLog(this.cluster.api, path, container, this.watch, this.place.signal);
  }

  private warn(line: string): Promise<void> {
    return this.watch.print([line], this.watch.cursor ?? {}, 'warn');
  }
}

function identity({ metadata }: KubernetesObject): KubernetesObject {
  const { name, uid, resourceVersion, deletionTimestamp } = metadata;
  return { metadata: { name, uid, resourceVersion, deletionTimestamp } };
}

function trimJob(job: Job): Job {
  return { ...identity(job), status: { conditions: job.status?.conditions } };
}

function trimPod(pod: Pod): Pod {
  const trim = (list: Pod['spec']['containers'] = []): Pod['spec']['containers'] =>
    list.map(({ name, restartPolicy, resources }) => ({ name, restartPolicy, resources }));
  const { containers, initContainers, ephemeralContainers } = pod.spec;
  const spec = {
    containers: trim(containers),
    initContainers: trim(initContainers),
    ephemeralContainers: trim(ephemeralContainers),
  };
  return { ...identity(pod), spec, status: pod.status };
}

function trimEvent(event: ClusterEvent): ClusterEvent {
  const { type, reason, message } = event;
  return { ...identity(event), involvedObject: {}, type, reason, message };
}
