import { devNull } from 'node:os';
import { fileURLToPath } from 'node:url';
import { execaNode } from 'execa';
import { pino } from 'pino';
import { connect } from '../../../dist/client/index.js';
import { loadDefinitions } from '../../../dist/code/definitions.js';
import { startServer } from '../../../dist/dev/embedded-server.js';
import { startWorker } from '../../../dist/workers/worker.js';
import { stopAtEnd, tempFolder } from '../cleanup.js';
import { URI } from '../dags/latency.js';
import { until } from '../measure.js';
import { definitionsFile } from '../rig.js';

const CLI = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
const STARTED = 2;
/** A generation then ends after a few messages, where it would otherwise take some days. */
const TURNS = 4;

const LOG = { workflowId: `asset:${URI}/`, signal: 'publish' };
const DAG = { workflowId: 'dag:latency', signal: 'resume' };
const CASES = [
  { label: "a log's", ...LOG, turns: TURNS, limit: 5000 },
  { label: "a DAG's", ...DAG, turns: TURNS, limit: 5000 },
  { label: "a new or busy log's", ...LOG, limit: 5000 },
];

/** Milliseconds from the kill of a worker that holds a workflow task until another worker has completed that task. */
async function stallOf({ workflowId, signal, turns }) {
  const server = await startServer({ dataDir: tempFolder('bench'), uiPort: false, onProgress: console.error });
  const stopServer = stopAtEnd(() => server.stop());
  const options = { address: server.address, namespace: 'default', tls: false, timeout: '2m' };
  const tidegate = await connect(options);
  const { project } = await loadDefinitions(definitionsFile('latency'), { project: 'bench' });
  await tidegate.deploy(project.spec, { turns });
  const env = { TEMPORAL_ADDRESS: server.address, TEMPORAL_CONFIG_FILE: devNull };
  const doomed = execaNode(CLI, ['worker', '--scheduler-only'], { env, extendEnv: false, reject: false });
  const kill = stopAtEnd(async () => void doomed.kill('SIGKILL'));

  const handle = tidegate.temporal.client.workflow.getHandle(workflowId);
  const task = async () => (await handle.describe()).raw.pendingWorkflowTask;
  const first = (await handle.describe()).runId;
  await until('a later generation has begun', async () => {
    if (await task()) return false;
    if (turns === undefined || (await handle.describe()).runId !== first) return true;
    await tidegate.temporal.signal(workflowId, signal, {});
    return false;
  });
  await until('the workflow is at rest', async () => {
    const { pendingWorkflowTask, pendingActivities } = (await handle.describe()).raw;
    return !pendingWorkflowTask && pendingActivities.length === 0;
  });

  // A frozen worker's open poll still takes the task, so the kill always falls in the middle of one.
  doomed.kill('SIGSTOP');
  const heir = await startWorker({ connect: options, logger: pino({ level: 'error' }) });
  await tidegate.temporal.signal(workflowId, signal, {});
  await until('the frozen worker has the task', async () => (await task())?.state === STARTED);
  const held = tidegate.temporal.client.workflow.getHandle(workflowId, (await handle.describe()).runId);
  await kill();
  const killedAt = Date.now();
  let completed;
  const isCompleted = async () => {
    const { events } = await held.fetchHistory();
    const lost = events.findLastIndex((event) => event.workflowTaskTimedOutEventAttributes);
    completed = lost >= 0 && events.slice(lost).find((event) => event.workflowTaskCompletedEventAttributes);
    return completed;
  };
  await until('another worker has completed the task', isCompleted, 500);
  await Promise.all([heir.stop(), tidegate.close()]);
  await stopServer();
  return Number(completed.eventTime.seconds) * 1000 + completed.eventTime.nanos / 1e6 - killedAt;
}

/** @type {import('../main.js').Workload} */
export const stall = {
  name: 'stall',
  needsLinux: true,
  async run() {
    const rows = [];
    for (const { label, limit, ...each } of CASES)
      rows.push({ label: `A worker dies in ${label} workflow task`, unit: 'ms', value: await stallOf(each), limit });
    return rows;
  },
};
