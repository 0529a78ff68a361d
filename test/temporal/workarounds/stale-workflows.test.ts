import { readFileSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { asset } from '../../../src/index.js';
import { ENGINE_QUEUE } from '../../../src/model/base/ids.js';
import { BUNDLE_PATH } from '../../../src/workers/workflow-worker.js';
import { recorder } from '../../support/recorder.js';
import { stage } from '../../support/stage.js';
import { RETIRE, startSdkWorker } from './fixture.js';

const a = asset('s3://t/a');
const STICKY = { name: 'frozen', kind: 2, normalName: ENGINE_QUEUE };

/** Stands in for a worker that has a workflow in its cache and finishes none of its tasks. A real one starts beside it. */
async function frozenWorker(
  { temporal: { workflowService: service, connection }, namespace, startWorker },
  workflowId,
) {
  const take = (taskQueue) =>
    connection.withDeadline(Date.now() + 60_000, () =>
      service.pollWorkflowTaskQueue({ namespace, taskQueue, identity: 'frozen' }),
    );
  let task = {};
  while (task.workflowExecution?.workflowId !== workflowId) task = await take({ name: ENGINE_QUEUE });
  const stickyAttributes = { workerTaskQueue: STICKY, scheduleToStartTimeout: { seconds: 5 } };
  await service.respondWorkflowTaskCompleted({ namespace, taskToken: task.taskToken, stickyAttributes });
  await startWorker();
  const first = take(STICKY);
  const pollers = () => service.describeTaskQueue({ namespace, taskQueue: STICKY }).then(({ pollers }) => pollers);
  await expect.poll(pollers).toHaveLength(1);
  return {
    first,
    take: () => take(STICKY),
    fail: ({ taskToken }) => service.respondWorkflowTaskFailed({ namespace, taskToken }),
  };
}

test.each([
  ['log', a.spec.log],
  ['DAG', 'dag:consumer'],
])('a query that overtakes a task of a %s leaves no stale workflow in a cache', async (_, workflowId) => {
  const consumer = recorder('consumer', { on: a }, [a]);
  const s = await stage([consumer.dag]);
  const [log, handle] = [a.spec.log, workflowId].map((id) => s.temporal.workflow.getHandle(id));
  await s.tidegate.publish(a, { id: 'e1' });
  await s.ended('consumer', 1);
  await expect.poll(async () => (await s.asset(a)).consumers[0].behind).toBe(0);
  const { state } = await log.query('snapshot');
  if (handle.workflowId !== log.workflowId) {
    await log.signal('configure', { revision: state.revision, spec: state.spec, subscribers: [] });
    await s.tidegate.publish(a, [{ id: 'e2' }, { id: 'e3' }], { wait: true });
  }
  const send = (seq) =>
    workflowId === a.spec.log
      ? handle.signal('publish', { id: `e${seq}` })
      : handle.signal('deliver', {
          log: a.spec.log,
          epoch: state.epoch,
          from: seq,
          to: seq,
          at: Date.now(),
          steps: false,
        });
  await s.stopWorkers();
  // A repeat, so that the task has no commands.
  await send(1);
  const frozen = await frozenWorker(s, workflowId);

  const answer = handle.query('status').catch((error) => error);
  await frozen.first;
  await send(2);
  const task = await frozen.take();
  // The query moves on to the real worker, with a history that ends in the frozen one's task.
  const refusal = await answer;
  await send(3);
  await frozen.fail(task);

  await expect.poll(() => consumer.runs.flat().sort()).toEqual(['e1', 'e2', 'e3']);
  await s.ended('consumer', consumer.runs.length);
  await Worker.runReplayHistory({ workflowBundle: { codePath: BUNDLE_PATH } }, await handle.fetchHistory(), workflowId);
  expect(refusal.message).toMatch('Ask again');
});

test("the SDK's own worker still answers such a query, and then writes a history that cannot be replayed", async () => {
  const s = await stage([a]);
  const handle = s.temporal.workflow.getHandle(a.spec.log);
  await s.tidegate.publish(a, { id: 'e1' }, { wait: true });
  await s.stopWorkers();
  const send = (seq) => handle.signal('publish', { id: `e${seq}` });
  await send(1);
  const workflowBundle = { codePath: BUNDLE_PATH };
  const startWorker = () => startSdkWorker(s, { taskQueue: ENGINE_QUEUE, workflowBundle });
  const frozen = await frozenWorker({ ...s, startWorker }, a.spec.log);

  const answer = handle.query('status');
  await frozen.first;
  await send(2);
  const task = await frozen.take();
  // No completed task has handled the second event.
  expect((await answer).events, RETIRE).toBe(2);
  await send(3);
  await frozen.fail(task);

  await expect.poll(async () => (await handle.query('status')).events).toBe(3);
  const replay = Worker.runReplayHistory({ workflowBundle }, await handle.fetchHistory(), a.spec.log);
  await expect(replay, RETIRE).rejects.toThrow(/nondeterminism/i);
});

test('a stale log that closes earlier than the real one fails its task, and drops no signal', async () => {
  const s = await stage([a], { turns: 100 });
  await s.asset(a);
  for (const [index, id] of ['one', 'two'].entries()) {
    await s.temporal.workflow.getHandle(a.spec.log).signal('publish', { id });
    await expect.poll(() => s.tidegate.events(a)).toHaveLength(index + 1);
  }
  const history = await s.temporal.workflow.getHandle(a.spec.log).fetchHistory();
  const [input] = history.events[0].workflowExecutionStartedEventAttributes.input.payloads;
  input.data = Buffer.from(Buffer.from(input.data).toString().replace('"turns":100', '"turns":0'));
  // A stale workflow has taken the first signal outside any task, so no recorded command contradicts its close.
  const timer = history.events.findLast((event) => event.timerStartedEventAttributes).eventId;
  history.events = history.events.filter((event) => !event.eventId.eq(timer) && !event.timerCanceledEventAttributes);
  for (const part of history.events.flatMap((event) => [event, ...Object.values(event)])) {
    for (const key of ['eventId', 'scheduledEventId', 'startedEventId'])
      if (part?.[key]?.gt(timer)) part[key] = part[key].sub(1);
  }
  await expect(
    Worker.runReplayHistory({ workflowBundle: { codePath: BUNDLE_PATH } }, history, a.spec.log),
  ).rejects.toThrow('a signal came after the workflow had closed');

  const code = readFileSync(BUNDLE_PATH, 'utf8').replace('if (isClosed && ', 'if (false && ');
  await expect(
    Worker.runReplayHistory({ workflowBundle: { code } }, history, a.spec.log),
    RETIRE,
  ).resolves.toBeUndefined();
});
