import { expect, test } from 'vitest';
import { all, asset } from '../../../src/index.js';
import { ENGINE_QUEUE } from '../../../src/model/base/ids.js';
import { recorder } from '../../support/recorder.js';
import { codec } from '../../support/renaming-codec.js';
import { stage } from '../../support/stage.js';

const [a, b] = ['a', 'b'].map((name) => asset(`s3://t/${name}`, { name }));
const LOG = 'asset:s3://t/a';

/** With no worker running, fails a workflow's task until Temporal refuses to query it. Gives the id of its run. */
async function failItsTask({ temporal, namespace }, workflowId) {
  const { workflowService } = temporal;
  const poll = () => workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name: ENGINE_QUEUE } });
  for (let attempt = 0; attempt < 2; ) {
    const task = await temporal.withDeadline(Date.now() + 30_000, poll);
    if (!task.taskToken?.length || task.query) continue;
    if (task.workflowExecution.workflowId === workflowId) attempt = task.attempt;
    await workflowService.respondWorkflowTaskFailed({ namespace, taskToken: task.taskToken, cause: 14 });
  }
  return (await temporal.workflow.getHandle(workflowId).describe()).runId;
}

async function expectUnqueryable({ temporal }, workflowId, runId) {
  const error = await temporal.workflow
    .getHandle(workflowId, runId)
    .query('status')
    .catch((error) => error);
  expect(error.cause?.details, 'Temporal may have been fixed').toContain('Workflow Task in failed state');
}

const reset = async ({ temporal, namespace }, runId) => {
  const { events } = await temporal.workflow.getHandle(LOG, runId).fetchHistory();
  await temporal.workflowService.resetWorkflowExecution({
    namespace,
    workflowExecution: { workflowId: LOG, runId },
    workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
    requestId: runId,
  });
};

test.each([
  ['terminated', {}, (s, runId) => s.temporal.workflow.getHandle(LOG, runId).terminate()],
  ['reset, under a codec,', { codec }, reset],
])('a log that was %s while its task was failing goes on with nothing lost', async (_, options, end) => {
  const consumer = recorder('consumer', { on: all(a, b) }, [a]);
  const s = await stage([consumer.dag], options);
  // Updates, which only the state holds, and enough of them to fill pages.
  const bulk = Array.from({ length: 600 }, (_, i) => `bulk${i}`);
  const events = bulk.map((id) => ({ id, extra: { text: 'x'.repeat(1000) } }));
  await s.tidegate.publish(a, events, { wait: true });
  await s.received('consumer', 600);
  await s.stopWorkers();
  await s.tidegate.temporal.signal(LOG, 'publish', { id: 'unread' });
  const runId = await failItsTask(s, LOG);
  await end(s, runId);
  await expectUnqueryable(s, LOG, runId);

  await s.startWorker();
  await s.tidegate.publish(a, [{ id: 'after' }, { id: 'bulk0' }]);
  await s.received('consumer', 602);
  await s.tidegate.publish(b);
  await s.ended('consumer', 1);
  expect(consumer.runs).toEqual([[...bulk, 'unread', 'after']]);
  expect(await s.asset(a)).toMatchObject({ events: 602, duplicates: 1 });
});

test('a DAG that was terminated while its task was failing comes back with its pending events', async () => {
  const join = recorder('join', { on: all(a, b) }, [a, b]);
  const s = await stage([join.dag]);
  await s.tidegate.publish(b, { id: 'b0' });
  await s.tidegate.publish(a, { id: 'a0' });
  await s.ended('join', 1);
  await s.tidegate.publish(a, { id: 'a1' });
  await s.received('join', 3);
  await s.stopWorkers();
  await s.temporal.workflow.getHandle('dag:join').signal('nothing');
  const runId = await failItsTask(s, 'dag:join');
  await s.temporal.workflow.getHandle('dag:join').terminate();
  await expectUnqueryable(s, 'dag:join', runId);

  await s.startWorker();
  expect(await s.deploy()).toMatchObject({ restored: ['dag:join'], lost: [] });
  await s.tidegate.publish(b, { id: 'b1' });
  await s.ended('join', 2);
  expect(join.runs).toEqual([
    ['a0', 'b0'],
    ['a1', 'b1'],
  ]);
});
