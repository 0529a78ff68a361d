import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Argument, type Command } from 'commander';
import { checkZone } from '../../../core/time/zone.js';
import { invalid, messageOf, show } from '../../../model/base/errors.js';
import { DEFAULT_FILE, jsonOption } from '../../flags/common.js';
import { answer, type JsonFlag } from '../../terminal/output.js';
import { addressOf } from './address.js';
import { type ImportReport, reportLines, reportOf } from './report.js';

interface ImportFlags extends JsonFlag {
  out: string;
  force?: boolean;
  dag?: string[];
  tag?: string[];
  assumeTimezone?: string;
}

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
    .addOption(jsonOption())
    .addHelpText('after', '\nSet AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN. The role Viewer is enough.')
    .action(async (_scheduler: string, url: string, flags: ImportFlags) => {
      answer(flags, await importAirflow(url, flags), reportLines);
    });
}

async function importAirflow(url: string, flags: ImportFlags): Promise<ImportReport> {
  const address = addressOf(url);
  await checkTarget(flags);
  const { Airflow, airflowFailureOf, readAirflow, translate, writeDefinitions } = await import(
    '../../../airflow/import/index.js'
  );
  const airflow = new Airflow(address);
  const inventory = await airflow
    // A wrong address should not take long to show.
    .about({ retryFor: 3000 })
    .then(() => readAirflow(airflow, { dags: flags.dag, tags: flags.tag }))
    .catch((error) => {
      if (address.credentials || ![401, 403].includes(airflowFailureOf(error)?.status ?? 0)) throw error;
      throw invalid(`${messageOf(error)} Set AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN.`);
    });
  const translation = translate(inventory, flags.assumeTimezone);
  const isEmpty = translation.dags.length + translation.assets.length === 0;
  if (!isEmpty) await save(writeDefinitions(translation), flags);
  return reportOf(airflow.base, isEmpty ? null : flags.out, inventory, translation);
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
