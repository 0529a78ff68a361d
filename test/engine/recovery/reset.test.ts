import { describe, expect, test, vi } from 'vitest';
import { asset, dag, pool } from '../../../src/index.js';
import { heldUntil } from '../../support/probe.js';
import { recorder } from '../../support/recorder.js';
import { latch, sharedStage, stage } from '../../support/stage.js';
import { begin } from '../../support/tasks.js';

const a = asset('s3://t/a');
const LOG = 'asset:s3://t/a';

/** The places to which a workflow's latest run can be reset, oldest first. */
async function pointsOf({ temporal }, workflowId) {
  const handle = temporal.workflow.getHandle(workflowId);
  const [{ runId }, { events }] = await Promise.all([handle.describe(), handle.fetchHistory()]);
  return events
    .filter((event) => event.workflowTaskCompletedEventAttributes)
    .map(({ eventId }) => ({ workflowExecution: { workflowId, runId }, workflowTaskFinishEventId: eventId }));
}

function resetTo({ temporal, namespace }, point) {
  return temporal.workflowService.resetWorkflowExecution({ namespace, requestId: crypto.randomUUID(), ...point });
}

async function reset(s, workflowId) {
  await resetTo(s, (await pointsOf(s, workflowId))[0]);
}

test.each([LOG, 'dag:consumer'])('a reset of %s neither loses nor doubles an event', async (workflowId) => {
  const consumer = recorder('consumer', { on: a }, [a]);
  const s = await stage([consumer.dag]);
  await s.ended('consumer', 0);
  await s.tidegate.publish(a, { id: 'e1' }, { wait: true });
  await s.ended('consumer', 1);
  await s.temporal.workflow.getHandle(LOG).signal('publish', {});
  await s.ended('consumer', 2);
  await s.stopWorkers();
  await reset(s, workflowId);
  await s.tidegate.publish(a, { id: 'e3' });
  await s.startWorker();
  await expect.poll(() => consumer.runs.flat()).toContain('e3');
  expect((await s.ended('consumer', 3)).inputs).toMatchObject([{ received: 3, consumed: 3 }]);
  expect(consumer.runs).toEqual([['e1'], [expect.stringMatching(/^signal-/)], ['e3']]);
});

test('an update that is waiting during a reset goes to the successor', async () => {
  const consumer = recorder('consumer', { on: a }, [a]);
  const s = await stage([consumer.dag], { timeout: '1m' });
  await s.ended('consumer', 0);
  const service = s.tidegate.temporal.connection.workflowService;
  const send = service.updateWorkflowExecution.bind(service);
  vi.spyOn(s.tidegate.temporal, 'hasPollers').mockResolvedValue(true);
  let broken = null;
  vi.spyOn(service, 'updateWorkflowExecution').mockImplementationOnce(async (request) => {
    await s.stopWorkers();
    const sent = send(request).catch((error) => error);
    const updateRef = { workflowExecution: request.workflowExecution, updateId: request.request.meta.updateId };
    await expect.poll(() => service.pollWorkflowExecutionUpdate({ namespace: s.namespace, updateRef })).toBeDefined();
    await reset(s, 'dag:consumer');
    broken = await sent;
    await s.startWorker();
    throw broken;
  });
  await s.tidegate.trigger(consumer.dag);
  expect(broken.details).toContain('aborted by closing workflow');
  await s.ended('consumer', 1);
});

test.each([LOG, 'dag:consumer'])(
  'nor does a second reset of %s, or a termination before the undoing',
  async (workflowId) => {
    const consumer = recorder('consumer', { on: a }, [a]);
    const s = await stage([consumer.dag]);
    const ran = async (n) => {
      expect((await s.tidegate.publish(a, { id: `e${n}` }, { wait: true })).seq).toBe(n);
      await s.ended('consumer', n);
    };
    await ran(1);
    const [first] = await pointsOf(s, workflowId);
    for (const n of [2, 3]) {
      await resetTo(s, first);
      await ran(n);
    }
    await s.stopWorkers();
    await resetTo(s, first);
    await s.temporal.workflow.getHandle(workflowId).terminate();
    await s.deploy();
    await s.startWorker();
    await ran(4);
    expect(consumer.runs).toEqual([['e1'], ['e2'], ['e3'], ['e4']]);
  },
);

test('a reader of a log that is reset never sees it rewound', async () => {
  const s = await stage([a]);
  await s.tidegate.publish(a, { id: 'e1' }, { wait: true });
  await s.tidegate.publish(a, { id: 'e2' }, { wait: true });
  await s.stopWorkers();
  await reset(s, LOG);
  const reading = s.tidegate.events(a);
  await s.startWorker();
  expect(await reading).toHaveLength(2);
});

describe('a run that is reset', () => {
  const gate = latch();
  const bodies = [];
  const twoSteps = (id) => {
    const [outlet, mutex] = [asset(`s3://t/${id}`), pool(id, { slots: 1 })];
    const definition = dag(id, { maxActiveRuns: 1 }, (d) => {
      const first = d.task('first', { pool: mutex, outlets: [outlet] }, () => void bodies.push(`${id} first`));
      d.task('second', { pool: mutex, needs: [first] }, async (ctx) => {
        bodies.push(`${id} second`);
        if (id === 'open') await heldUntil(gate.opened, ctx);
      });
    });
    return { definition, outlet };
  };
  const [open, closed] = ['open', 'closed'].map(twoSteps);
  const s = sharedStage([open.definition, closed.definition]);
  const bodiesOf = (id) => bodies.filter((body) => body.startsWith(id));

  test.concurrent("stops, frees its DAG's slot and its pool's, and emits nothing twice", async () => {
    const run = await begin(s, open.definition);
    await expect.poll(() => bodiesOf('open')).toHaveLength(2);
    const points = await pointsOf(s, run.handle.workflowId);
    await resetTo(s, points[0]);
    const error = expect.stringContaining(`tidegate rerun open ${run.id} --failed`);
    expect(await run.outcome()).toMatchObject({ state: 'failed', error });
    expect((await s.ended('open', 1)).runs.success).toBe(0);
    expect(bodiesOf('open')).toHaveLength(2);
    expect(await s.tidegate.events(open.outlet)).toHaveLength(1);

    await resetTo(s, points.at(-1));
    await run.outcome();
    gate.open();
    const { id } = await s.tidegate.rerun('open', run.id, { failed: true });
    expect((await s.tidegate.wait('open', id)).state).toBe('success');
    expect(bodiesOf('open')).toEqual(['open first', 'open second', 'open second']);
    expect(await s.tidegate.events(open.outlet)).toHaveLength(1);
  });

  test.concurrent('after its end runs no task again, from any point, and is counted once', async () => {
    const run = await begin(s, closed.definition);
    await s.ended('closed', 1);
    for (const point of await pointsOf(s, run.handle.workflowId)) {
      await resetTo(s, point);
      await run.outcome();
    }
    expect(bodiesOf('closed')).toEqual(['closed first', 'closed second']);
    expect(await s.tidegate.events(closed.outlet)).toHaveLength(1);
    expect((await s.ended('closed', 1)).runs.success).toBe(1);
    const next = await begin(s, closed.definition);
    expect((await next.outcome()).state).toBe('success');
  });
});
