import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PayloadCodec } from '@temporalio/common';
import pTimeout from 'p-timeout';
import type { Logger } from 'pino';
import { actingVia } from '../client/audit/acting.js';
import { connect, type Tidegate } from '../client/tidegate.js';
import { type Definitions, loadDefinitions } from '../code/definitions.js';
import { FileArchive } from '../code/file-archive.js';
import type { LoadError } from '../code/load.js';
import { messageOf, TidegateError } from '../model/base/errors.js';
import { SECOND } from '../model/base/time.js';
import type { DeployProgress, DeployReport } from '../model/dags/deploy.js';
import { type StartWorkerOptions, startWorker } from '../workers/worker.js';
import { type EmbeddedServer, type ServerOptions, startServer } from './embedded-server.js';
import { watchSources } from './reload.js';

const DRAIN = 3 * SECOND;

export interface DevDeployment extends Definitions {
  report: DeployReport;
}

export interface DevOptions extends ServerOptions {
  file: string;
  project?: string;
  /** The folder that keeps each version of the code. */
  cache: string;
  logs?: StartWorkerOptions['logs'];
  codec?: PayloadCodec;
  logger: Logger;
  observer?: StartWorkerOptions['observer'];
  /** Gives up the start, once what has been started is stopped again. */
  signal?: AbortSignal;
  /** The server is up, and no task has run yet. */
  onServer?(server: EmbeddedServer): Promise<void>;
  onDeployProgress?(progress: DeployProgress): void;
  onReload?(deployment: DevDeployment): void;
  /** A save could not be loaded or deployed. The version before it stays live. */
  onBrokenSave?(error: unknown): void;
}

export interface DevHandle {
  server: EmbeddedServer;
  tidegate: Tidegate;
  /** The first deployment. */
  deployment: DevDeployment;
  /** Rejects if the server or the worker ends by itself. */
  failed: Promise<never>;
  /** Lets running tasks finish for a moment, then stops everything. */
  stop(): Promise<void>;
}

/** Runs a definitions file on a server of its own, and deploys it again on each save. */
export async function startDev(options: DevOptions): Promise<DevHandle> {
  const started: (() => Promise<unknown>)[] = [];
  let stopping: Promise<void> | undefined;
  const unwind = async (): Promise<void> => {
    for (const end of started.toReversed()) await end().catch(() => {});
  };
  const stop = (): Promise<void> => (stopping ??= unwind());
  const keep = (end: () => Promise<unknown>): void => {
    started.push(end);
    options.signal?.throwIfAborted();
  };
  try {
    return { ...(await start(options, keep, () => stopping !== undefined)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function start(
  options: DevOptions,
  keep: (end: () => Promise<unknown>) => void,
  isStopping: () => boolean,
): Promise<Omit<DevHandle, 'stop'>> {
  const { file, logger, dataDir, observer } = options;
  let live = await loadDefinitions(file, { project: options.project });

  // Saves are handled one at a time, and those made during the start wait for it.
  let open = (): void => {};
  let reloads = new Promise<void>((resolve) => {
    open = resolve;
  });
  const onSave = (): void => {
    reloads = reloads.then(reload);
  };
  const watcher = await watchSources(live.files, onSave, (error) =>
    logger.warn(`Saves may go unnoticed: ${messageOf(error)}`),
  );
  keep(() => watcher.close());

  const server = await startServer(options);
  keep(() => server.stop());
  if (dataDir !== undefined) writeFileSync(join(dataDir, '.gitignore'), '*\n');

  await options.onServer?.(server);

  // The user's TEMPORAL_* variables and profiles may point at production.
  const connection = { address: server.address, codec: options.codec, isolated: true };
  const tidegate = await connect(connection);
  keep(() => tidegate.close());
  const archive = new FileArchive(live.project.spec.name, {
    folder: options.cache,
    warn: (message) => logger.warn(message),
  });
  await archive.keep(live);
  // A large project takes a while, and Ctrl-C must not wait for it. The next deploy finishes this one.
  const interruptible = { milliseconds: Number.POSITIVE_INFINITY, signal: options.signal };
  const deploy = ({ project }: typeof live): ReturnType<typeof tidegate.deploy> =>
    actingVia('dev', undefined, () => tidegate.deploy(project.spec, { onProgress: options.onDeployProgress }));
  const report = await pTimeout(deploy(live), interruptible);
  const worker = await startWorker({
    project: live.project,
    archive,
    connect: connection,
    logger,
    logs: options.logs,
    observer,
    drain: DRAIN,
  });
  // A worker cannot finish draining without its server.
  keep(() => Promise.race([worker.stop(), server.exited]));
  await pTimeout(tidegate.awaitBacklog(live.project.spec), interruptible);

  async function reload(): Promise<void> {
    if (isStopping()) return;
    try {
      const next = await loadDefinitions(file, { project: live.project.spec.name });
      watcher.follow(next.files);
      await archive.keep(next);
      // The worker first, so that no run of the new version finds its tasks missing.
      worker.replace(next.project);
      const deployed = await deploy(next).catch((error: unknown) => {
        worker.replace(live.project);
        throw Object.assign(error as Error, { files: next.files });
      });
      live = next;
      options.onReload?.({ ...next, report: deployed });
    } catch (error) {
      watcher.follow([...live.files, ...((error as Partial<LoadError>).files ?? [])], true);
      if (!isStopping()) options.onBrokenSave?.(error);
    }
  }

  const failed = new Promise<never>((_, reject) => {
    const fail = (error: unknown): void => void (isStopping() || reject(error));
    worker.ended.catch(fail);
    server.exited.then(() =>
      fail(new TidegateError('no-server', 'The Temporal server has stopped. Start again to go on from its data.')),
    );
  });
  open();
  return { server, tidegate, deployment: { ...live, report }, failed };
}
