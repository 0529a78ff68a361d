import { createRequire } from 'node:module';
import { Command, Help } from 'commander';
import { invalid, show } from '../model/base/errors.js';
import { addAnswer } from './commands/answer.js';
import { addHolds } from './commands/audit/holds.js';
import { addAudit } from './commands/audit/trail.js';
import { addBackfill } from './commands/backfill.js';
import { addCheck } from './commands/check.js';
import { addControls } from './commands/control.js';
import { addDeadLetters } from './commands/dead-letters.js';
import { addDeploy } from './commands/deploy.js';
import { addDev } from './commands/dev.js';
import { addGraph } from './commands/graph.js';
import { addImport } from './commands/import/index.js';
import { addInit } from './commands/init.js';
import { addInspection } from './commands/inspect.js';
import { addLists } from './commands/lists/index.js';
import { addPools } from './commands/pools.js';
import { addPublish } from './commands/publish.js';
import { addRejects } from './commands/rejects.js';
import { addRelease } from './commands/release.js';
import { addRunControls } from './commands/run.js';
import { addSeries } from './commands/series.js';
import { addServe } from './commands/serve.js';
import { addState } from './commands/state.js';
import { addTest } from './commands/test.js';
import { addWorker } from './commands/worker.js';
import { addDismiss } from './repairs/dismiss.js';
import { addMark } from './repairs/mark.js';
import { addRerun } from './repairs/rerun.js';
import { complain } from './terminal/output.js';

const { version, description } = createRequire(import.meta.url)('../../package.json');

/** Node reads bytes of an argument that are not UTF-8 as U+FFFD, so two different ids or keys would become one. */
function refuseLostBytes(args: string[]): void {
  const broken = args.find((arg) => arg.includes('\uFFFD'));
  if (broken !== undefined)
    throw invalid(`The argument ${show(broken)} is not UTF-8 text. Convert it first, for example with iconv.`);
}

/** Every command, with its arguments and flags. */
export function createProgram(): Command {
  const program = new Command('tidegate')
    .description(description)
    .version(version)
    // Otherwise the program's own --version would take that of "publish".
    .enablePositionalOptions()
    .configureOutput({ outputError: (text) => complain(text.trim().replace(/\n\((.*)\)$/, '. $1')) })
    .configureHelp({
      // A command's own options come before those of the connection.
      groupItems: (all, visible, groupOf) => new Map([...new Help().groupItems(all, visible, groupOf)].reverse()),
    })
    .hook('preAction', (root) => refuseLostBytes(root.args))
    .exitOverride();

  for (const add of [
    addInit,
    addImport,
    addDev,
    addCheck,
    addTest,
    addDeploy,
    addWorker,
    addServe,
    addPublish,
    addInspection,
    addLists,
    addSeries,
    addGraph,
    addControls,
    addHolds,
    addRunControls,
    addRerun,
    addMark,
    addDismiss,
    addAnswer,
    addPools,
    addState,
    addRelease,
    addRejects,
    addDeadLetters,
    addBackfill,
    addAudit,
  ]) {
    add(program);
  }
  return program;
}
