import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common/time';
import { lockFolder } from '../code/folder-lock.js';
import { clip, invalid, messageOf, show, TidegateError } from '../model/base/errors.js';
import { type HeldPort, holdPort, LOOPBACK } from './ports.js';
import { type ServerPorts, serverArguments, serverEnvironment } from './server-settings.js';
import { type Supervised, supervise } from './supervise.js';
import { findTemporalCli, type OnProgress } from './temporal-cli.js';

export interface ServerOptions {
  /** The folder for `temporal.db`. Without one, everything is kept in memory. */
  dataDir?: string;
  /** 0 or undefined picks a free port. */
  port?: number;
  /** The Web UI's port. 0 or undefined picks a free one, and false turns the UI off. */
  uiPort?: number | false;
  /** More of Temporal's dynamic configuration. */
  config?: Record<string, unknown>;
  /** False leaves it the limits and the pace of a cluster that nobody has tuned. */
  tuned?: boolean;
  onProgress?: OnProgress;
}

export interface EmbeddedServer {
  address: string;
  uiUrl: string | null;
  /** Where it serves its own metrics, on a port that it has chosen. Undefined until it has said so. */
  metricsUrl(): string | undefined;
  /** The path of the `temporal` program. */
  cli: string;
  pid: number;
  /** Resolves once the server has ended, for any reason, and its data folder is free. */
  exited: Promise<void>;
  stop(): Promise<void>;
}

const NAMESPACE = 'default';
const RETENTION_SECONDS = 30 * 24 * 3600;
const START_TIMEOUT_MS = 60_000;
const STOP_GRACE_MS = 2000;
const START_TRIES = 3;

/** Starts a Temporal server on this machine, and resolves once its `default` namespace is usable. */
export async function startServer(options: ServerOptions = {}): Promise<EmbeddedServer> {
  const cli = await findTemporalCli(options.onProgress);
  const dataDir = options.dataDir === undefined ? undefined : resolve(options.dataDir);
  const unlock = dataDir === undefined ? undefined : await lockData(dataDir);
  try {
    const { server, port, uiPort } = await launch(cli, { ...options, dataDir });
    const exited = server.exited.then(unlock).catch(() => {});
    return {
      address: `${LOOPBACK}:${port}`,
      uiUrl: uiPort === false ? null : `http://${LOOPBACK}:${uiPort}`,
      metricsUrl: () => /http:\S+\/metrics/.exec(server.stdout)?.[0],
      cli,
      pid: server.pid as number,
      exited,
      // A server in memory has nothing to save.
      stop: () => server.stop(dataDir === undefined ? 0 : STOP_GRACE_MS).then(() => exited),
    };
  } catch (error) {
    await unlock?.();
    throw error;
  }
}

async function lockData(dataDir: string): Promise<() => Promise<void>> {
  const lock = await lockFolder(dataDir).catch((error) => {
    throw invalid(`Cannot keep data in ${dataDir} (${messageOf(error)}). Choose a folder that you can write to.`);
  });
  if ('release' in lock) return lock.release;
  throw new TidegateError(
    'conflict',
    `Process ${lock.heldBy} is running a server on the data in ${dataDir}. Stop it, or use another folder.`,
  );
}

async function launch(cli: string, options: ServerOptions): Promise<ServerPorts & { server: Supervised }> {
  for (let tries = 1; ; tries++) {
    const ports = await choosePorts(options);
    const server = supervise(
      cli,
      serverArguments(ports, options.dataDir, options.config, options.tuned),
      serverEnvironment(),
    );
    try {
      await untilUsable(server, ports.port);
      return { server, ...ports };
    } catch (cause) {
      const hasDied = !server.running;
      await server.stop(0);
      // It can die by chance, as when another process takes a port before the server binds it, and it may not say so.
      if (tries < START_TRIES && hasDied) continue;
      const said = server.stderr.trim().split('\n');
      const reason = said.findLast((line) => /^(error|panic):/i.test(line)) || said.at(-1) || messageOf(cause);
      const data = options.dataDir
        ? ` If another version of it made the data in ${options.dataDir}, name that one in TEMPORAL_CLI. If the data is damaged, move it away to start afresh.`
        : '';
      throw new TidegateError(
        'no-server',
        `The Temporal server did not start (${clip(reason, 400)}). Check that ${cli} is a recent Temporal CLI.${data}`,
        { cause },
      );
    }
  }
}

async function choosePorts({ port = 0, uiPort = 0 }: ServerOptions): Promise<ServerPorts> {
  if (port !== 0 && port === uiPort) {
    throw invalid(`Temporal and its Web UI cannot share port ${port}. Choose another with --ui-port.`);
  }
  const grpc = await reserve(port, 'Temporal', '--port');
  try {
    const ui = uiPort === false ? undefined : await reserve(uiPort, "Temporal's Web UI", '--ui-port');
    await ui?.release();
    return { port: grpc.port, uiPort: ui?.port ?? false };
  } finally {
    await grpc.release();
  }
}

async function reserve(port: number, purpose: string, flag: string): Promise<HeldPort> {
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw invalid(`${flag} must be a whole number from 0 to 65535, got ${show(port)}.`);
  }
  return holdPort(port).catch((error: NodeJS.ErrnoException) => {
    const place = `Port ${port}, for ${purpose},`;
    throw error.code === 'EADDRINUSE'
      ? new TidegateError('conflict', `${place} is in use. Stop what is using it, or choose another with ${flag}.`)
      : new TidegateError('denied', `${place} cannot be opened (${error.code}). Choose another with ${flag}.`);
  });
}

async function untilUsable(server: Supervised, port: number): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  let problem: unknown = new Error(`it did not answer within ${START_TIMEOUT_MS / 1000} s`);
  while (server.running && Date.now() < deadline) {
    try {
      // Until the server prints its address, whatever answers on that port may be someone else's.
      if (server.pid && server.stdout.includes(`:${port}`)) return await prepareNamespace(`${LOOPBACK}:${port}`);
    } catch (error) {
      problem = error;
    }
    await sleep(20);
  }
  throw server.running ? problem : new Error('it exited without saying why');
}

async function prepareNamespace(address: string): Promise<void> {
  const connection = Connection.lazy({ address, channelArgs: { 'grpc.enable_http_proxy': 0 } });
  const service = connection.workflowService;
  try {
    await connection.withDeadline(Date.now() + 5000, async () => {
      const { config } = await service.describeNamespace({ namespace: NAMESPACE });
      if (Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) < RETENTION_SECONDS) {
        const workflowExecutionRetentionTtl = msToTs(RETENTION_SECONDS * 1000);
        await service.updateNamespace({ namespace: NAMESPACE, config: { workflowExecutionRetentionTtl } });
      }
      // Describing reads the database, while real calls go through a cache that learns of the namespace later.
      await service.countWorkflowExecutions({ namespace: NAMESPACE });
    });
  } finally {
    await connection.close();
  }
}
