// The actions of what only waits. Each case has a namespace of its own, so that all are measured in the same minutes.
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { connect } from '../../../dist/client/index.js';
import { loadDefinitions } from '../../../dist/code/definitions.js';
import { startHttp } from '../../../dist/http/server.js';
import { dagWorkflowId, runWorkflowId } from '../../../dist/model/base/ids.js';
import { RUN_WAIT } from '../../../dist/model/engine/heartbeats.js';
import { startWorker } from '../../../dist/workers/worker.js';
import { standInWithRuns } from '../../airflow/stand-in-runs.js';
import { launchBrowser } from '../../browser.js';
import { stopAtEnd } from '../cleanup.js';
import { until } from '../measure.js';
import { definitionsFile } from '../rig.js';
import { markdown } from '../table.js';
import { byType, figure, readActions, rise, sum } from './meter.js';

const MINUTE = 60_000;
const logger = pino({ level: 'error' });

/** A DAG follows a run with an activity only from a later generation than the one that started it. */
async function waitAcrossGenerations(tidegate) {
  await tidegate.trigger('asking');
  const handle = tidegate.temporal.client.workflow.getHandle(dagWorkflowId('asking'));
  await until(
    'a later generation follows the run',
    async () => {
      const { raw } = await handle.describe();
      if (raw.pendingActivities.some(({ activityType }) => activityType.name === 'awaitRun')) return true;
      await tidegate.temporal.signal(handle.workflowId, 'resume', {});
      return false;
    },
    1000,
  );
}

/** Few heartbeats must not keep the DAG from noticing. */
async function terminateRun(tidegate) {
  const [id] = (await tidegate.why('asking')).active;
  await tidegate.temporal.client.workflow.getHandle(runWorkflowId('asking', id)).terminate();
  const from = performance.now();
  await until('the DAG has noticed', async () => (await tidegate.why('asking')).active.length === 0, 100);
  console.error(`The DAG noticed its terminated run after ${Math.round(performance.now() - from)} ms`);
}

/** The page's clock is its own, so that one which nobody has touched for `minutes` needs no such wait. */
const openGraph = (minutes) => async (tidegate, atEnd) => {
  const server = await startHttp({ tidegate, namespace: tidegate.temporal.settings.namespace, logger, port: 0 });
  atEnd(() => server.stop());
  const browser = await launchBrowser('127.0.0.1');
  atEnd(() => browser.close());
  const tab = await browser.newPage();
  await tab.clock.install();
  await tab.goto(server.url);
  await tab.locator('.node').first().waitFor();
  await tab.clock.fastForward(minutes * MINUTE);
};

const trigger = (dag) => (tidegate) => tidegate.trigger(dag);

const CASES = [
  { label: 'Deployed DAGs, and a worker with nothing to do', limit: 0 },
  { label: 'A run that only waits', begin: waitAcrossGenerations, finish: terminateRun, turns: 6, limit: 2 },
  { label: 'An idle watcher, which polls every 5 s', file: 'waiting-watcher', limit: 6 },
  { label: 'A task that waits for a run that it triggered', begin: trigger('triggering') },
  { label: 'A sensor that checks once a minute', begin: trigger('sensing') },
  { label: 'A task that waits on Airflow', begin: trigger('remote') },
  { label: 'A running task', begin: trigger('working') },
  { label: "The web UI's graph, in use", begin: openGraph(0) },
  { label: "The web UI's graph, left open", begin: openGraph(10) },
];

async function open(rig, namespace, { file = 'waiting', turns, begin }, atEnd) {
  const { workflowService } = rig.tidegate.temporal.client;
  await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: { seconds: 86_400 } });
  const isUsable = () => workflowService.countWorkflowExecutions({ namespace }).then(Boolean, () => false);
  await until(`the namespace ${namespace} is usable`, isUsable, 200);
  const options = { address: rig.address, namespace, tls: false, timeout: '2m' };
  const tidegate = await connect(options);
  atEnd(() => tidegate.close());
  const { project } = await loadDefinitions(definitionsFile(file), { project: 'bench' });
  const worker = await startWorker({ project, connect: options, logger, drain: 1 });
  atEnd(() => worker.stop());
  await tidegate.deploy(project.spec, { turns });
  await begin?.(tidegate, atEnd);
  return tidegate;
}

/**
 * @param {import('../rig.js').Rig} rig
 * @param {import('../main.js').Options} options
 */
export async function waitingCosts(rig, { quick }) {
  const stops = [];
  const atEnd = (stop) => stops.unshift(stopAtEnd(stop));
  const airflow = await standInWithRuns('v2', { export: {} });
  atEnd(() => airflow.stop());
  process.env.TIDEGATE_CONN_BENCH = airflow.login;
  const clients = await Promise.all(CASES.map((each, index) => open(rig, `case${index}`, each, atEnd)));

  await sleep(RUN_WAIT.quickFor + 10_000);
  const minutes = quick ? 1 : 2;
  const [from, before] = [performance.now(), await readActions(rig.metricsUrl())];
  await sleep(minutes * MINUTE);
  const [to, after] = [performance.now(), await readActions(rig.metricsUrl())];

  const body = CASES.map(({ label, limit }, index) => {
    const actions = rise(after[`case${index}`], before[`case${index}`], (to - from) / MINUTE);
    // A span of time can hold one heartbeat more than it holds whole pauses.
    const isMet = sum(actions) < limit + MINUTE / (to - from);
    const verdict = limit === undefined ? '' : `at most ${limit}: ${isMet ? 'met' : 'MISSED'}`;
    return [label, figure(sum(actions)), verdict, byType(actions)];
  });
  // Work that has ended would cost nothing.
  for (const tidegate of clients) {
    const { dags, watchers } = await tidegate.status();
    const hasEnded = dags.some(({ runs }) => Object.values(runs).some(Boolean));
    if (hasEnded || watchers.some(({ state }) => state !== 'watching')) throw new Error('A case did not keep waiting.');
  }
  for (const [index, { finish }] of CASES.entries()) await finish?.(clients[index]);
  for (const stop of stops) await stop();

  return markdown(['Waiting', 'Actions a minute', 'Target', 'By type'], body);
}
