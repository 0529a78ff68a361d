import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { end } from './cleanup.js';
import { measureAirflow, measurePrefect, measureTidegate } from './contenders.js';
import { BenchError } from './errors.js';
import { installPrograms } from './peers/programs.js';
import { table } from './table.js';
import { actions, idleActions } from './workloads/actions.js';
import { backfill } from './workloads/backfill.js';
import { backlog } from './workloads/backlog.js';
import { catchUp } from './workloads/catch-up.js';
import { chain } from './workloads/chain.js';
import { dbtBuild, dbtScale } from './workloads/dbt.js';
import { deploy } from './workloads/deploy.js';
import { fanOut } from './workloads/fan-out.js';
import { history } from './workloads/history.js';
import { idle } from './workloads/idle.js';
import { importAirflow } from './workloads/import.js';
import { largeDag } from './workloads/large-dag.js';
import { latency } from './workloads/latency.js';
import { lists } from './workloads/lists.js';
import { memory } from './workloads/memory.js';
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
import { stall } from './workloads/stall.js';
import { status } from './workloads/status.js';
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
 * @property {boolean} [prefect] Whether Prefect can do Airflow's work too.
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
  actions,
  idleActions,
  stall,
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
  deploy,
  status,
  history,
  memory,
  release,
];

function readArguments() {
  const names = WORKLOADS.map(({ name }) => name);
  try {
    const flag = { type: 'boolean', default: false };
    const options = { quick: flag, airflow: flag, prefect: flag };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !names.includes(name));
    if (unknown !== undefined) throw new Error(`There is no workload "${unknown}".`);
    const peers = ['airflow', 'prefect'].filter((peer) => values[peer]);
    const compared = WORKLOADS.filter((workload) => peers.some((peer) => workload[peer]));
    const unnamed = peers.length > 0 ? [...compared, transitions] : WORKLOADS.filter((each) => each !== memory);
    const chosen = positionals.length === 0 ? unnamed : WORKLOADS.filter(({ name }) => positionals.includes(name));
    for (const peer of peers.filter((each) => !chosen.some((workload) => workload[each]))) {
      const able = compared.filter((workload) => workload[peer]).map(({ name }) => name);
      throw new Error(`With --${peer}, name at least one of: ${able.join(', ')}.`);
    }
    return { chosen, ...values };
  } catch (error) {
    throw new BenchError(
      `${error.message}\nUsage: npm run bench -- [--quick] [--airflow] [--prefect] [${names.join('] [')}]`,
    );
  }
}

async function main() {
  const { chosen, quick, airflow, prefect } = readArguments();
  const programs = (airflow || prefect) && (await installPrograms({ airflow, prefect }));
  const ours = await measureTidegate(chosen, { quick });
  const airflows = airflow ? await measureAirflow(programs, chosen, { quick }) : [];
  const prefects = prefect ? [await measurePrefect(programs, chosen, { quick })] : [];
  const peers = [...airflows, ...prefects];

  const [rows, tables] = [[], []];
  for (const [name, result] of ours.results) {
    if (typeof result === 'string') tables.push(result);
    else {
      const figures = (measured, { versus }) =>
        measured.flatMap(({ results }) => results.get(name)?.[versus?.figure] ?? []);
      rows.push(
        ...result.map((row) => ({ ...row, airflow: figures(airflows, row), prefect: figures(prefects, row)[0] })),
      );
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
