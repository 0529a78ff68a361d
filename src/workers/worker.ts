import { NativeConnection, type NativeConnectionOptions, type WorkerOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import type { WatchObserver } from '../activities/watchers/watch.js';
import { CatalogStore } from '../client/deploy/catalog.js';
import { DEFAULT_QUEUE } from '../model/base/ids.js';
import type { Telemetry } from '../model/engine/overview.js';
import type { LogSettings } from '../tasks/logs/store.js';
import type { ProjectCode } from '../tasks/project-code.js';
import { buildId } from '../temporal/build-id.js';
import { codecsOf } from '../temporal/compression.js';
import { TemporalConnection } from '../temporal/connection.js';
import { noServer } from '../temporal/errors.js';
import { type ConnectOptions, resolveSettings } from '../temporal/settings.js';
import { askingByReplay } from '../temporal/workarounds/worker/replayed-queries.js';
import { type ProjectOptions, ProjectWorker } from './project-worker.js';
import { installRuntime } from './runtime.js';
import { Scheduler } from './scheduler.js';
import { BUNDLE_PATH } from './workflow-worker.js';

export type { LogSettings };

export interface StartWorkerOptions extends Omit<ProjectOptions, 'project' | 'observer'> {
  /** With none, it runs only the namespace's logs and DAGs. */
  project: ProjectCode | undefined;
  /** False leaves the namespace's logs and DAGs to other workers. */
  scheduler?: boolean;
  connect: ConnectOptions;
  logger: Logger;
  /** Told of all that is worth counting. */
  observer?: Pick<Telemetry, 'measure'> & WatchObserver;
}

export interface WorkerHandle {
  /** Makes this the project's newest version. Runs that began with another keep theirs. */
  replace(project: ProjectCode): void;
  /** The queues that it serves now. */
  queues(): string[];
  /** Tasks at once, for each queue. Undefined with no project. */
  concurrency: number | undefined;
  /** Whether it runs the namespace's logs and DAGs. */
  schedules: boolean;
  /** Takes no new work, lets running tasks finish, and disconnects. */
  stop(): Promise<void>;
  /** Settles when the worker has ended, and rejects if it ended by itself. */
  ended: Promise<void>;
}

/** Starts the Temporal workers for a project's queues and, with the default queue, one for the namespace's logs and DAGs. */
export async function startWorker(options: StartWorkerOptions): Promise<WorkerHandle> {
  const { project, logger, observer, queues = [DEFAULT_QUEUE] } = options;
  const settings = resolveSettings(options.connect);
  installRuntime(logger);
  const temporal = await TemporalConnection.open(settings);
  temporal.askByReplay = askingByReplay(temporal, BUNDLE_PATH);
  // The SDK would gzip each call, with large buffers that leave holes in the heap between the cached workflows.
  const native: NativeConnectionOptions = { ...settings.connection, grpcCompression: { codec: 'none' } };
  const connection = await NativeConnection.connect(native).catch(async (error: unknown) => {
    await temporal.connection.close();
    throw noServer(settings, error);
  });
  const disconnect = (): Promise<unknown> => Promise.all([connection.close(), temporal.connection.close()]);
  const common: Omit<WorkerOptions, 'taskQueue'> = {
    connection,
    namespace: settings.namespace,
    buildId: buildId(),
    dataConverter: { payloadCodecs: codecsOf(settings) },
    // A cancellation arrives with the answer to a heartbeat.
    maxHeartbeatThrottleInterval: '3s',
  };
  const shared = { temporal, logger, store: new CatalogStore(temporal), common };
  const tasks =
    project &&
    (await ProjectWorker.open({ ...options, project }, shared).catch(async (error: unknown) => {
      await disconnect();
      throw error;
    }));
  const scheduler = new Scheduler(shared, observer);

  // The scheduler outlives the tasks, which read logs through it while they drain.
  const ends = [tasks?.ended.finally(() => scheduler.stop()), scheduler.ended.finally(() => tasks?.stop())];
  const ended = Promise.allSettled(ends).then(async (results) => {
    await disconnect();
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  });
  const schedules = options.scheduler !== false && queues.includes(DEFAULT_QUEUE);
  await Promise.all([schedules && scheduler.start(), tasks?.start()]);
  if (scheduler.isStopping || tasks?.isStopping) await ended;

  return {
    ended,
    schedules,
    concurrency: tasks?.concurrency,
    queues: () => tasks?.queues() ?? [],
    replace: (next) => tasks?.replace(next),
    stop() {
      (tasks ?? scheduler).stop();
      return ended;
    },
  };
}
