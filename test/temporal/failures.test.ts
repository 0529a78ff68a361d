import { constants } from 'node:http2';
import proto from '@temporalio/proto';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { Tidegate } from '../../src/client/tidegate.js';
import { all, asset, dag } from '../../src/index.js';
import { isOutage } from '../../src/model/base/errors.js';
import { TemporalConnection } from '../../src/temporal/connection.js';
import { resolveSettings } from '../../src/temporal/settings.js';
import { source } from '../../src/watchers/index.js';
import { faultyTemporal } from '../support/faulty-temporal.js';
import { serve } from '../support/http.js';
import { codec } from '../support/renaming-codec.js';
import { latch, sharedStage, stage } from '../support/stage.js';
import { onTestFinished } from '../support/this-test.js';

const [a, b, never] = ['a', 'b', 'never'].map((name) => asset(`s3://t/${name}`, { name }));
const s = sharedStage(
  [a, b].map((input, nth) => dag(`join${nth}`, { on: all(input, never) }, (d) => d.task('t', () => {}))),
);
const [SIGNAL, UPDATE] = ['SignalWorkflowExecution', 'UpdateWorkflowExecution'];

let [line, patient, hasty, server] = [];
beforeAll(async () => {
  line = await faultyTemporal(s.address);
  patient = await connect({ address: line.address, namespace: s.namespace });
  hasty = await connect({ address: line.address, namespace: s.namespace, timeout: '1s' });
  server = await serve({ ...s, tidegate: hasty });
});
afterEach(() => line.heal());
afterAll(async () => {
  await server.stop();
  await Promise.all([patient.close(), hasty.close()]);
  await line.stop();
});

function exhausted(cause) {
  const value = proto.temporal.api.errordetails.v1.ResourceExhaustedFailure.encode({ cause }).finish();
  const type_url = 'type.googleapis.com/temporal.api.errordetails.v1.ResourceExhaustedFailure';
  return { status: 8, details: proto.google.rpc.Status.encode({ code: 8, details: [{ type_url, value }] }).finish() };
}
const CAUSES = proto.temporal.api.enums.v1.ResourceExhaustedCause;

describe.each([
  ['a stream that is reset', { reset: constants.NGHTTP2_INTERNAL_ERROR }],
  ['a stream that is cancelled', { reset: constants.NGHTTP2_CANCEL }],
  ['UNKNOWN', { status: 2 }],
  ["a deadline of Temporal's own, before the client's", { status: 4 }],
  ['ABORTED', { status: 10 }],
  ['INTERNAL', { status: 13 }],
  ['DATA_LOSS', { status: 15 }],
  ['a full disk', { status: 14, message: 'database or disk is full' }],
  ['a full store', exhausted(CAUSES.RESOURCE_EXHAUSTED_CAUSE_PERSISTENCE_STORAGE_LIMIT)],
])('%s', (_, how) => {
  test('is retried, and the write that had arrived is not doubled', async () => {
    const { events } = await s.tidegate.describeAsset(a);
    for (const method of [SIGNAL, UPDATE]) line.fail(method, { ...how, arrives: true }, 2);
    await patient.publish(a, {});
    expect(await patient.publish(a, {}, { wait: true })).toMatchObject({ seq: events + 2, duplicate: false });
    expect(await s.tidegate.describeAsset(a)).toMatchObject({ events: events + 2, duplicates: 0 });
  });

  test('is an outage if it lasts, and a 503', async () => {
    for (const method of [SIGNAL, UPDATE]) line.fail(method, how);
    const [error, response] = await Promise.all([
      hasty.publish(b, {}).catch((error) => error),
      server.call('POST', '/webhook/a', {}),
    ]);
    expect(isOutage(error)).toBe(true);
    expect([response.status, response.headers.get('retry-after')]).toEqual([503, '5']);
  });
});

test("an outage of Temporal's database is told as that", async () => {
  for (const method of [SIGNAL, UPDATE]) line.fail(method, { status: 14, message: 'database or disk is full' });
  // On a busy machine, a call that comes before the spoiled one can use up the second.
  await expect
    .poll(() => hasty.publish(a, {}).catch(({ message }) => message))
    .toContain("failed (database or disk is full). Try again. If it lasts, check Temporal's log");
});

describe("a last try that the client's deadline cuts short", () => {
  const signal = (timeout) => patient.temporal.signal('nobody', 'nothing', null, timeout);
  const full = { status: 14, message: 'database or disk is full' };

  test.each([
    ['a full disk', full, { silent: true }, 'no-server', 'database or disk is full'],
    ['a full disk, when Temporal cancels the call', full, { status: 1 }, 'no-server', 'database or disk is full'],
    ['a busy workflow', exhausted(CAUSES.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW), { silent: true }, 'busy', 'is busy'],
    ['a rate limit', exhausted(CAUSES.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT), { silent: true }, 'busy', 'is busy'],
  ])('does not hide %s', async (_, how, next, code, text) => {
    line.fail(SIGNAL, { ...how, next }, 1);
    await expect(signal(2000)).rejects.toMatchObject({ code, message: expect.stringContaining(text) });
  });

  test('is the cause if Temporal has long been silent', async () => {
    line.fail(SIGNAL, { ...full, next: { silent: true } }, 1);
    await expect(signal(6000)).rejects.toThrow('cannot reach Temporal');
  });
});

test.each([
  ['an argument that Temporal refuses', { status: 3 }, 400],
  ['a rate limit', exhausted(CAUSES.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT), 429],
  ['a method that a proxy lacks', { status: 12 }, 503],
])('only a refusal of the input is a 400: %s', async (_, how, status) => {
  line.fail(UPDATE, how);
  await expect.poll(async () => (await server.call('POST', '/webhook/a?wait', {})).status).toBe(status);
});

test('a namespace that is missing is no fault of the sender', async () => {
  const tidegate = new Tidegate(TemporalConnection.lazy(resolveSettings({ address: s.address, namespace: 'missing' })));
  const lost = await serve({ tidegate, namespace: 'missing' });
  onTestFinished(() => lost.stop().then(() => tidegate.close()));
  for (const path of ['/webhook/a', '/api/v1/dags/join0/pause', '/api/v2/assets/events']) {
    await lost.call('GET', '/readyz');
    expect((await lost.call('POST', path, path.includes('v2') ? { asset_id: 1 } : {})).status, path).toBe(503);
  }
  await expect(tidegate.publish('a', {})).rejects.toMatchObject({
    code: 'no-server',
    message: expect.stringContaining('no namespace "missing"'),
  });
});

test.each([
  ['the publish gives up', [SIGNAL, UPDATE]],
  ['the outage is noticed first', [SIGNAL, UPDATE, 'DescribeNamespace']],
])('a 503 carries the ids that make a retry safe, when %s', async (_, methods) => {
  await expect.poll(async () => (await server.call('POST', '/webhook/a?wait', {})).status).toBe(200);
  const { events } = await s.tidegate.describeAsset(a);
  for (const method of methods) line.fail(method, { status: 13, arrives: true });
  const { status, body } = await server.call('POST', '/webhook/a', [{ n: 1 }, { n: 2 }]);
  expect([status, body.error.ids.length, body.error.message]).toEqual([
    503,
    2,
    expect.stringContaining('may still arrive'),
  ]);
  line.heal();
  const again = body.error.ids.map((id) => ({ id }));
  await expect.poll(async () => (await server.call('POST', '/api/v1/assets/a/events?wait', again)).status).toBe(200);
  expect((await s.tidegate.describeAsset(a)).events).toBe(events + 2);
});

test('a publish whose 503 had no ids is never sent', async () => {
  const tidegate = await connect({ address: line.address, namespace: s.namespace });
  const cold = await serve({ ...s, tidegate });
  onTestFinished(() => cold.stop().then(() => tidegate.close()));
  await cold.call('GET', '/readyz');
  const publish = vi.spyOn(tidegate, 'publish');
  for (const method of ['DescribeWorkflowExecution', 'DescribeNamespace']) line.fail(method, { status: 13 });
  const { status, body } = await cold.call('POST', '/webhook/a', { late: true });
  expect([status, body.error.ids]).toEqual([503, undefined]);
  line.heal();
  await expect(publish.mock.results[0].value).rejects.toMatchObject({ code: 'no-server' });
  await s.tidegate.publish(a, {}, { wait: true });
  expect((await s.tidegate.events(a)).filter(({ extra }) => extra.late)).toEqual([]);
});

test('a watcher keeps its message through such a failure, and makes no dead letter of it', async () => {
  const arrived = latch();
  const feed = source({
    name: 'feed',
    async *read({ signal }) {
      await arrived.opened;
      yield { messages: [{ id: 'm', body: '{"n":1}' }] };
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
    },
  });
  const fed = asset('s3://t/fed', { watch: feed });
  const own = await stage([dag('fed', { on: fed }, (d) => d.task('t', () => {}))], { workers: 0 });
  await own.startWorker(undefined, { connect: { address: line.address, namespace: own.namespace, timeout: '1s' } });
  // More tries than one call makes before it gives up.
  for (const method of [SIGNAL, UPDATE]) line.fail(method, { status: 2 }, 40);
  arrived.open();
  await expect.poll(() => own.tidegate.events(fed)).toMatchObject([{ extra: { n: 1 } }]);
  expect(await own.tidegate.deadLetters('feed')).toEqual([]);
});

test('a server that lacks the codec answers 503', async () => {
  const { address, namespace } = await stage([dag('d', { on: a }, (d) => d.task('t', () => {}))], {
    workers: 0,
    codec,
  });
  const tidegate = await connect({ address, namespace });
  const blind = await serve({ tidegate, namespace });
  onTestFinished(() => blind.stop().then(() => tidegate.close()));
  expect(await blind.call('POST', '/webhook/a', {})).toMatchObject({
    status: 503,
    body: { error: { message: expect.stringContaining('codec') } },
  });
});

test('a pause that is tried again does not undo a resume that came meanwhile', async () => {
  // The first signal goes to the audit trail.
  line.fail(SIGNAL, { status: 2, spares: 1, arrives: true, meanwhile: () => s.tidegate.resume('join0') }, 1);
  await patient.pause('join0');
  expect((await server.call('GET', '/api/v2/dags/join0')).body.is_paused).toBe(false);
});

test('an update whose answer was lost keeps its id when it is then turned away as busy', async () => {
  await s.tidegate.publish(b, [{}, {}]);
  await s.received('join1', 2);
  const service = patient.temporal.client.workflowService;
  const send = service.updateWorkflowExecution.bind(service);
  const failure = { message: 'continuing as new', applicationFailureInfo: { type: 'busy' } };
  const spy = vi
    .spyOn(service, 'updateWorkflowExecution')
    .mockImplementationOnce(send)
    .mockImplementationOnce(async () => ({
      stage: 3,
      updateRef: { workflowExecution: { runId: '' } },
      outcome: { failure },
    }));
  onTestFinished(() => spy.mockRestore());
  const meanwhile = () => s.tidegate.publish(b, {}).then(() => s.received('join1', 3));
  line.fail(UPDATE, { status: 2, arrives: true, meanwhile }, 1);
  expect(await patient.discard('join1')).toEqual({ discarded: 2 });
  expect((await s.dag('join1')).inputs[0]).toMatchObject({ pending: 1 });
});

test('a wait for a queued run outlasts a DAG that does not answer for a while', async () => {
  await s.tidegate.pause('join1');
  const { id } = await s.tidegate.trigger('join1');
  const unanswered = latch();
  line.fail('QueryWorkflow', { status: 4, arrives: true, meanwhile: unanswered.open }, 2);
  const waiting = patient.wait('join1', id);
  await unanswered.opened;
  await s.tidegate.resume('join1');
  expect((await waiting).state).toBe('success');
});

test("a query that Temporal ends at its own deadline is asked again until the client's timeout", async () => {
  line.fail('QueryWorkflow', { status: 4 }, 2);
  expect(await patient.why('join0')).toHaveProperty('summary');
  line.fail('QueryWorkflow', { status: 4 });
  await expect(hasty.why('join0')).rejects.toMatchObject({ code: 'no-worker' });
});

test('a query that Temporal gives up on for want of a poller says that no worker runs, and not that Temporal is busy', async () => {
  const noPoller = { status: 9, message: 'no poller seen for task queue recently, worker may be down' };
  line.fail('QueryWorkflow', noPoller);
  await expect(hasty.why('join0')).rejects.toMatchObject({ code: 'no-worker' });
  // With time left, it may be a live worker whose polls are all taken.
  line.fail('QueryWorkflow', noPoller, 2);
  expect(await patient.why('join0')).toHaveProperty('summary');
  const details = [{ type_url: 'type.googleapis.com/temporal.api.errordetails.v1.WorkflowNotReadyFailure' }];
  line.fail('QueryWorkflow', { status: 9, details: proto.google.rpc.Status.encode({ code: 9, details }).finish() }, 2);
  expect(await patient.why('join0')).toHaveProperty('summary');
});
