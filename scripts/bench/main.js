import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { installPrograms } from './airflow/programs.js';
import { end } from './cleanup.js';
import { measureAirflow, measureTidegate } from './contenders.js';
import { BenchError } from './errors.js';
import { table } from './table.js';
import { backfill } from './workloads/backfill.js';
import { backlog } from './workloads/backlog.js';
import { catchUp } from './workloads/catch-up.js';
import { chain } from './workloads/chain.js';
import { dbtBuild, dbtScale } from './workloads/dbt.js';
import { fanOut } from './workloads/fan-out.js';
import { idle } from './workloads/idle.js';
import { importAirflow } from './workloads/import.js';
import { largeDag } from './workloads/large-dag.js';
import { latency } from './workloads/latency.js';
import { lists } from './workloads/lists.js';
import { openKeys } from './workloads/open-keys.js';
import { page } from './workloads/page.js';
import { pending } from './workloads/pending.js';
import { pods } from './workloads/pods.js';
import { pythonChain } from './workloads/python-chain.js';
import { pythonLatency } from './workloads/python-latency.js';
import { release } from './workloads/release.js';
import { remote } from './workloads/remote.js';
import { rules } from './workloads/rules.js';
import { scale } from './workloads/scale.js';
import { sensors } from './workloads/sensors.js';
import { taskChain } from './workloads/task-chain.js';
import { taskLog } from './workloads/task-log.js';
import { throughput } from './workloads/throughput.js';
import { transitions } from './workloads/transitions.js';
import { webhook } from './workloads/webhook.js';

/**
 * @typedef {object} Workload
 * @property {string} name
 * @property {string} [definitions] The name of the file in `dags` to deploy. With none, `run` gets no rig.
 * @property {(options: Options) => Record<string, string>} [env] Variables for that file.
 * @property {boolean} [needsLinux] Whether it reads `/proc`, or needs Node and Python to share a clock.
 * @property {(rig: import('./rig.js').Rig, options: Options) => Promise<import('./table.js').Row[] | string>} run
 *   Returns rows, or a table of its own.
 * @property {object} [airflow] The same work for Airflow.
 * @property {import('./airflow/server.js').Twin[]} airflow.twins
 * @property {(rig: import('./airflow/rig.js').AirflowRig, options: Options) => Promise<Record<string, number>>} airflow.run
 *   Returns the figures that the rows name in `versus`.
 *
 * @typedef {{ quick: boolean }} Options
 */

/** @type {Workload[]} */
const WORKLOADS = [
  latency,
  rules,
  fanOut,
  chain,
  taskChain,
  pythonLatency,
  pythonChain,
  dbtBuild,
  dbtScale,
  importAirflow,
  largeDag,
  taskLog,
  sensors,
  remote,
  pods,
  throughput,
  transitions,
  webhook,
  backlog,
  idle,
  catchUp,
  backfill,
  openKeys,
  pending,
  page,
  lists,
  scale,
  release,
];

function readArguments() {
  const names = WORKLOADS.map(({ name }) => name);
  try {
    const options = { quick: { type: 'boolean', default: false }, airflow: { type: 'boolean', default: false } };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !names.includes(name));
    if (unknown !== undefined) throw new Error(`There is no workload "${unknown}".`);
    const compared = WORKLOADS.filter(({ airflow }) => airflow);
    const unnamed = values.airflow ? [...compared, transitions] : WORKLOADS;
    const chosen = positionals.length === 0 ? unnamed : WORKLOADS.filter(({ name }) => positionals.includes(name));
    if (values.airflow && !chosen.some(({ airflow }) => airflow)) {
      throw new Error(`With --airflow, name at least one of: ${compared.map(({ name }) => name).join(', ')}.`);
    }
    return { chosen, ...values };
  } catch (error) {
    throw new BenchError(`${error.message}\nUsage: npm run bench -- [--quick] [--airflow] [${names.join('] [')}]`);
  }
}

async function main() {
  const { chosen, quick, airflow } = readArguments();
  const programs = airflow && (await installPrograms());
  const ours = await measureTidegate(chosen, { quick });
  const peers = programs ? await measureAirflow(programs, chosen, { quick }) : [];

  const [rows, tables] = [[], []];
  for (const [name, result] of ours.results) {
    if (typeof result === 'string') tables.push(result);
    else {
      const figures = ({ figure }) => peers.map(({ results }) => results.get(name)[figure]);
      rows.push(...result.map((row) => (airflow && row.versus ? { ...row, airflow: figures(row.versus) } : row)));
    }
  }
  if (rows.length > 0) tables.unshift(table(rows));
  console.log(`\n${tables.join('\n\n')}\n`);
  for (const { verdict } of [ours, ...peers]) if (verdict) console.log(verdict);
  console.log(`${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`);
  const versions = new Set([ours, ...peers].map(({ version }) => version));
  console.log(`${process.platform} ${process.arch}, Node ${process.version}, ${[...versions].join(', ')}`);
  if (quick) console.log('With --quick there are too few samples to trust these figures.');
}

/** @param {unknown} error */
const fail = (error) => end(1, error instanceof BenchError ? error.message : error);
process.on('uncaughtException', fail);
await main().then(() => end(0), fail);
