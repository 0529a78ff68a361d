import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Argument, type Command, Option } from 'commander';
import type { Airflow } from '../../../airflow/client/airflow.js';
import type { Inventory } from '../../../airflow/import/inventory.js';
import { toTimeRange } from '../../../core/time/range.js';
import { checkZone } from '../../../core/time/zone.js';
import { invalid, messageOf, show } from '../../../model/base/errors.js';
import { DEFAULT_FILE, jsonOption, timezoneOption } from '../../flags/common.js';
import { answer, type JsonFlag } from '../../terminal/output.js';
import { readerZone } from '../../terminal/zone.js';
import { addressOf } from './address.js';
import { comparisonLines } from './comparison.js';
import { reportLines, reportOf } from './report.js';

interface ImportFlags extends JsonFlag {
  out: string;
  force?: boolean;
  dag?: string[];
  tag?: string[];
  assumeTimezone?: string;
  compare?: boolean;
  since?: string;
}

const COMPARED_TIME = '30d';

export function addImport(program: Command): void {
  const gather = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  program
    .command('import')
    .description("write a definitions file from Airflow's DAGs and assets, and change nothing in Airflow")
    .addArgument(new Argument('<scheduler>', 'what to import from').choices(['airflow']))
    .argument('<url>', "the address of Airflow's web UI")
    .option('--out <file>', 'the file to write', DEFAULT_FILE)
    .option('--force', 'replace the file if it exists')
    .option('--dag <id>', 'import only this DAG (repeatable)', gather)
    .option('--tag <tag>', 'import only the DAGs with this tag (repeatable)', gather)
    .option('--assume-timezone <zone>', 'the zone to try for a cron whose Python file does not name one', (zone) =>
      checkZone(zone, '--assume-timezone'),
    )
    .addOption(
      new Option('--compare', "write no file, and replay Airflow's asset events through the simulator").conflicts([
        'out',
        'force',
        'assumeTimezone',
      ]),
    )
    .option(
      '--since <time>',
      `with --compare: from this time or date, or from this long ago (default: ${COMPARED_TIME})`,
    )
    .addOption(timezoneOption())
    .addOption(jsonOption())
    .addHelpText('after', '\nSet AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN. The role Viewer is enough.')
    .action((_scheduler: string, url: string, flags: ImportFlags) =>
      (flags.compare ? compare : importAirflow)(url, flags),
    );
}

async function read(url: string, flags: ImportFlags): Promise<{ airflow: Airflow; inventory: Inventory }> {
  const address = addressOf(url);
  const { Airflow, airflowFailureOf, readAirflow } = await import('../../../airflow/import/index.js');
  const airflow = new Airflow(address);
  const inventory = await airflow
    // A wrong address should not take long to show.
    .about({ retryFor: 3000 })
    .then(() => readAirflow(airflow, { dags: flags.dag, tags: flags.tag }))
    .catch((error) => {
      if (address.credentials || ![401, 403].includes(airflowFailureOf(error)?.status ?? 0)) throw error;
      throw invalid(`${messageOf(error)} Set AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN.`);
    });
  return { airflow, inventory };
}

async function compare(url: string, flags: ImportFlags): Promise<void> {
  const { since } = toTimeRange({ since: flags.since ?? COMPARED_TIME }, Date.now(), readerZone(), '--');
  if (since > Date.now()) throw invalid(`--since must be in the past, got ${show(flags.since)}.`);
  const { airflow, inventory } = await read(url, flags);
  const { compareAirflow } = await import('../../../airflow/compare/index.js');
  answer(flags, await compareAirflow(airflow, inventory, since), comparisonLines);
}

async function importAirflow(url: string, flags: ImportFlags): Promise<void> {
  if (flags.since !== undefined)
    throw invalid('--since says how far back --compare goes. Add --compare, or leave it out.');
  await checkTarget(flags);
  const { airflow, inventory } = await read(url, flags);
  const { translate, writeDefinitions } = await import('../../../airflow/import/index.js');
  const translation = translate(inventory, flags.assumeTimezone);
  const isEmpty = translation.dags.length + translation.assets.length === 0;
  if (!isEmpty) await save(writeDefinitions(translation), flags);
  answer(flags, reportOf(airflow.base, isEmpty ? null : flags.out, inventory, translation), reportLines);
}

/** Fails before Airflow is read, which can take minutes. */
async function checkTarget({ out, force }: ImportFlags): Promise<void> {
  if (!/\.m?[jt]s$/.test(out)) throw invalid(`--out must name a .ts or .js file, such as dags.ts, got ${show(out)}.`);
  if (!force && (await lstat(out).catch(() => undefined))) throw exists(out);
}

function exists(file: string): Error {
  return invalid(`${file} exists already. Name another file with --out, or replace it with --force.`);
}

async function save(text: string, { out, force }: ImportFlags): Promise<void> {
  try {
    await mkdir(dirname(out), { recursive: true });
    await writeFile(out, text, { flag: force ? 'w' : 'wx' });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'open') throw exists(out);
    throw invalid(`${out} cannot be written (${messageOf(error)}). Name another file with --out.`);
  }
}
