import { devNull } from 'node:os';
import type { Command } from 'commander';
import type { Definitions } from '../../code/definitions.js';
import type { HttpServer } from '../../http/server.js';
import { messageOf } from '../../model/base/errors.js';
import { SECOND } from '../../model/base/time.js';
import { warnAbout, warnAboutPython } from '../definitions.js';
import {
  cacheOption,
  DATA_DIR,
  fileArgument,
  HTTP_PORT,
  numberOption,
  type ProjectFlag,
  projectOption,
  timezoneOption,
} from '../flags/common.js';
import { codecIn, codecOption } from '../flags/connection.js';
import { type MetricsFlags, metricsPortOption, monitorFor } from '../flags/metrics.js';
import { keepingLogs, type LogFlags, logSettings } from '../flags/task-logs.js';
import { deployLines } from '../render/deploy.js';
import { shellWord } from '../render/text.js';
import { welcomeLines } from '../render/welcome.js';
import { createLogger, runService } from '../service.js';
import { DeployBar } from '../terminal/deploy-progress.js';
import { complain, print } from '../terminal/output.js';

interface DevFlags extends ProjectFlag, MetricsFlags, LogFlags {
  port: number;
  uiPort: number;
  httpPort?: number;
  codec?: string;
}

export function addDev(program: Command): void {
  keepingLogs(program.command('dev'))
    .description(`run a file on a Temporal of its own, and reload it on save; data is kept in ./${DATA_DIR}`)
    .addArgument(fileArgument())
    .addOption(numberOption('--port <port>', "Temporal's port; 0 picks a free one", 0, 65_535).default(7233))
    .addOption(numberOption('--ui-port <port>', "the port of Temporal's Web UI", 0, 65_535).default(8233))
    .addOption(
      numberOption(
        '--http-port <port>',
        `the port of the HTTP API (default: ${HTTP_PORT}, or a free one if that is taken)`,
        0,
        65_535,
      ),
    )
    .addOption(metricsPortOption())
    .addOption(projectOption())
    .addOption(timezoneOption())
    .addOption(cacheOption())
    .addOption(codecOption())
    .action(dev);
}

async function dev(file: string, flags: DevFlags): Promise<void> {
  const logger = await createLogger('info', true);
  await runService({
    logger,
    stopTimeout: 15 * SECOND,
    async start(signal) {
      const { startDev } = await import('../../dev/dev.js');
      const { startHttp } = await import('../../http/server.js');
      const { airflowApi } = await import('../../airflow/api/index.js');
      const credentials = (await import('../../http/credentials.js')).readCredentials({});
      const monitor = await monitorFor(flags);
      let reach: string[] = [];
      let checking = new AbortController();
      const warn = (definitions: Definitions): void => {
        warnAbout(definitions);
        checking.abort();
        checking = new AbortController();
        void warnAboutPython(definitions, AbortSignal.any([signal, checking.signal]));
      };
      const { server, tidegate, deployment, failed, stop } = await startDev({
        ...flags,
        file,
        logger,
        logs: logSettings(flags),
        signal,
        observer: monitor?.metrics,
        dataDir: DATA_DIR,
        codec: await codecIn(flags.codec),
        onProgress: (message) => print([message]),
        onDeployProgress: new DeployBar().show,
        async onServer({ address }) {
          reach = await flagsToReach(address, flags);
          pointTasksAt(address);
        },
        onReload(reloaded) {
          warn(reloaded);
          print([`Reloaded ${file}.`, ...deployLines(reloaded.report, { isDev: true })]);
        },
        onBrokenSave: (error) => complain(`${messageOf(error)}\nThe last good version stays live.`),
      });
      const listen = (port: number): Promise<HttpServer> =>
        startHttp({
          ...credentials,
          apis: [airflowApi],
          tidegate,
          logger,
          namespace: 'default',
          temporalWeb: server.uiUrl ?? undefined,
          port,
        });
      const listening =
        flags.httpPort === undefined ? listen(HTTP_PORT).catch(() => listen(0)) : listen(flags.httpPort);
      const http = await listening.catch(async (error: unknown) => {
        await stop();
        throw error;
      });
      process.env.TIDEGATE_WEB_URL ||= http.url;
      monitor?.ready(tidegate, deployment.project.spec);
      if (monitor) signal.addEventListener('abort', monitor.draining);
      print(welcomeLines({ file, server, deployment, url: http.url, metrics: monitor?.url, dataDir: DATA_DIR, reach }));
      warn(deployment);
      return { ended: failed, stop: () => http.stop().then(stop) };
    },
  });
}

/** A task that connects by itself, or a program that it starts, must not reach the user's real Temporal. */
function pointTasksAt(address: string): void {
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) delete process.env[name];
  Object.assign(process.env, { TEMPORAL_ADDRESS: address, TEMPORAL_CONFIG_FILE: devNull });
}

/** What another command needs so as to reach this server, whatever the user's own settings say. */
async function flagsToReach(address: string, { codec }: DevFlags): Promise<string[]> {
  const { resolveSettings } = await import('../../temporal/settings.js');
  const flags = codec ? [`--codec ${shellWord(codec)}`] : [];
  try {
    const { connection, namespace } = resolveSettings({});
    if (connection.address !== address) flags.push(`--address ${address}`);
    if (namespace !== 'default') flags.push('--namespace default');
    if (connection.tls || connection.apiKey) flags.push('--no-tls');
    return flags;
  } catch {
    // The command itself will say what is wrong with those settings.
    return [...flags, `--address ${address}`];
  }
}
