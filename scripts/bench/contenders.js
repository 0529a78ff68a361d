// One contender is up at a time: an idle Airflow would take CPU from Tidegate, and the reverse.
import { execFileSync } from 'node:child_process';
import { findTemporalCli } from '../../dist/dev/temporal-cli.js';
import { openAirflowRig } from './airflow/rig.js';
import { SETUPS } from './airflow/setups.js';
import { openPrefectRig } from './prefect/rig.js';
import { HAS_PROC } from './processes.js';
import { openRig } from './rig.js';

/**
 * @param {import('./main.js').Workload[]} workloads
 * @param {import('./main.js').Options} options
 */
export async function measureTidegate(workloads, options) {
  const results = new Map();
  let deliveries = 0;
  for (const { name, definitions, env, needsLinux, run } of workloads) {
    if (needsLinux && !HAS_PROC) {
      results.set(name, `The workload "${name}" runs on Linux only.`);
      continue;
    }
    console.error(`Measuring ${name}`);
    Object.assign(process.env, env?.(options));
    // Each has its own, so that no task process loads another workload's DAGs.
    const rig = definitions && (await openRig(definitions));
    results.set(name, await run(rig, options));
    deliveries += (await rig?.verify()) ?? 0;
    await rig?.close();
  }
  const verdict =
    deliveries > 0 && `Tidegate: all ${deliveries} deliveries of an event to a DAG ended in a successful run.`;
  const version = execFileSync(await findTemporalCli(console.error), ['--version'], { encoding: 'utf8' }).trim();
  return { results, verdict, version };
}

/**
 * Measures those of `workloads` that Airflow can do, with each of its setups.
 * @param {import('./peers/programs.js').Programs} programs
 * @param {import('./main.js').Workload[]} workloads
 * @param {import('./main.js').Options} options
 */
export async function measureAirflow(programs, workloads, options) {
  const compared = workloads.filter(({ airflow }) => airflow);
  const twins = compared.flatMap(({ airflow }) => airflow.twins);
  const measured = [];
  for (const setup of SETUPS) {
    const title = `Airflow, ${setup.name}`;
    console.error(`Starting ${title}`);
    const rig = await openAirflowRig(programs, setup, twins);
    const results = new Map();
    for (const { name, airflow } of compared) {
      console.error(`Measuring ${name} on ${title}`);
      results.set(name, await airflow.run(rig, options));
    }
    const { deliveries, passedOver } = await rig.verify();
    await rig.close();
    const verdict = `${title}: ${deliveries} deliveries ended in a successful run, and ${passedOver} events reached no run.`;
    measured.push({ results, verdict, version: rig.version });
  }
  return measured;
}

/**
 * Measures those of `workloads` that Prefect can do, as tuned Airflow is measured.
 * @param {import('./peers/programs.js').Programs} programs
 * @param {import('./main.js').Workload[]} workloads
 * @param {import('./main.js').Options} options
 */
export async function measurePrefect(programs, workloads, options) {
  const compared = workloads.filter(({ prefect }) => prefect);
  console.error('Starting Prefect');
  const rig = await openPrefectRig(
    programs,
    compared.flatMap(({ airflow }) => airflow.twins),
  );
  const results = new Map();
  for (const { name, airflow } of compared) {
    console.error(`Measuring ${name} on Prefect`);
    results.set(name, await airflow.run(rig, options));
  }
  const verdict = `Prefect: all ${await rig.verify()} runs succeeded.`;
  await rig.close();
  return { results, verdict, version: rig.version };
}
