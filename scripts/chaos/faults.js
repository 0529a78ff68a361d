import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { WORKERS } from './cluster/workers.js';
import { always, untilDone } from './retry.js';

/** It outlasts the lease of the task, which is 10 seconds. */
export const SHORTEST_PARTITION = 13_000;

const anyWorker = (random) => random.between(0, WORKERS - 1);

/** The faults that release 1 must survive too. Each does its harm, and may say to whom. */
const FIRST_FAULTS = {
  'kill a worker': ({ workers }, random) => workers.kill(anyWorker(random)),
  'kill the server': (cluster) => cluster.killServer(),
  // The longest freezes outlast a workflow task's timeout.
  'freeze a worker': ({ workers, meanwhile }, random) =>
    meanwhile(workers.freeze(anyWorker(random), random.between(2000, 25_000))),
  redeploy: ({ deploys }) => deploys.edit(),
  async terminate({ temporal, deploys }, random) {
    const workflowId = random.oneOf(deploys.workflows);
    await untilDone(() => temporal.workflow.getHandle(workflowId).terminate('chaos'), always);
    await sleep(random.between(0, 2000));
    await deploys.edit();
    return workflowId;
  },
  async reset({ temporal, deploys }, random) {
    const [workflowId, own] = [random.oneOf(deploys.workflows), random.fork()];
    await untilDone(() => reset(temporal, workflowId, own), always);
    return workflowId;
  },
};

export const FAULTS = {
  ...FIRST_FAULTS,
  'kill task processes': ({ workers, meanwhile }, _, unruly) =>
    meanwhile(unruly.linger('victim').then(({ worker, pid }) => workers.killTaskProcesses(worker, pid))),
  'partition a worker'({ workers, meanwhile }, random, unruly) {
    const duration = random.between(SHORTEST_PARTITION, 20_000);
    meanwhile(unruly.linger('tenant').then(({ worker }) => workers.partition(worker, duration)));
  },
  async 'retire and bring back'({ deploys }, random) {
    const retired = random.oneOf(deploys.dags);
    await deploys.edit({ retired });
    await sleep(random.between(0, 2000));
    await deploys.edit();
    return retired;
  },
  async rename({ deploys }, random) {
    const change = deploys.renaming(random);
    await deploys.edit(change);
    return `to ${change.names.at(-1)}`;
  },
  async 'kill a deploy'({ deploys }, random) {
    const [kind, change] = random.oneOf([
      ['that edits', {}],
      ['that retires', { retired: random.oneOf(deploys.dags) }],
      ['that renames', deploys.renaming(random)],
    ]);
    const where = await deploys.killHalfWay(change, random);
    await sleep(random.between(0, 2000));
    await deploys.edit();
    return `${kind}, ${where}`;
  },
};

/** A round strikes with each of these once, in any order. */
export const ROUND = [...Object.keys(FAULTS), 'kill a worker'];
export const FIRST_ROUND = [...Object.keys(FIRST_FAULTS), 'kill a worker'];

async function reset(temporal, workflowId, random) {
  const { runId } = await temporal.workflow.getHandle(workflowId).describe();
  const { events } = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
  const { eventId } = random.oneOf(events.filter((event) => event.workflowTaskCompletedEventAttributes));
  await temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: eventId,
    requestId: randomUUID(),
    reason: 'chaos',
  });
}
