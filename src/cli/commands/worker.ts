import { type Command, Option } from 'commander';
import { SECOND } from '../../model/time.js';
import { type ConnectionFlags, connecting, connectOptions, withClient } from '../connection.js';
import { readDefinitions } from '../definitions.js';
import { durationOption, fileArgument, numberOption, type ProjectFlag, projectOption } from '../flags.js';
import { createLogger, runService } from '../service.js';

interface WorkerFlags extends ConnectionFlags, ProjectFlag {
  concurrency: number;
  drain: number;
  logLevel: string;
}

export function addWorker(program: Command): void {
  connecting(program.command('worker'))
    .description("run a file's tasks; start several to share the load")
    .addArgument(fileArgument())
    .addOption(projectOption())
    .addOption(numberOption('--concurrency <count>', 'tasks at once', 1, 100_000).default(100))
    .addOption(
      durationOption('--drain <duration>', 'how long running tasks may finish after SIGTERM').default(
        30 * SECOND,
        '30s',
      ),
    )
    .addOption(
      new Option('--log-level <level>', 'the least that is logged')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .action(worker);
}

async function worker(file: string, flags: WorkerFlags): Promise<void> {
  const { concurrency, drain } = flags;
  const logger = await createLogger(flags.logLevel, process.stdout.isTTY);
  await runService({
    logger,
    patience: drain + 15 * SECOND,
    async start(signal) {
      const { project } = await readDefinitions(file, flags);
      // A worker with the wrong codec would take work that it cannot read. Reading the catalog shows that first.
      await withClient(flags, (tidegate) => tidegate.graph());
      const { startWorker } = await import('../../workers/worker.js');
      signal.throwIfAborted();
      const handle = await startWorker({ project, connect: await connectOptions(flags), logger, concurrency, drain });
      // Scripts wait for this line, so no level hides it.
      logger.child({}, { level: 'info' }).info({ project: project.spec.name, dags: project.dags.size }, 'worker ready');
      return handle;
    },
  });
}
