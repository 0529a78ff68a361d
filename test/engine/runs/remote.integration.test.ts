// Work that runs elsewhere, with `d.airflow` and a stand-in for Airflow 2. test/airflow/live has the real Airflow 3.
import { afterAll, describe, expect, test } from 'vitest';
import { standInWithRuns } from '../../../scripts/airflow/stand-in-runs.js';
import { asset, dag, pool } from '../../../src/index.js';
import { testDag } from '../../../src/testing/index.js';
import { endOf, runToEnd } from '../../support/runs.js';
import { sharedStage, stage } from '../../support/stage.js';
import { begin } from '../../support/tasks.js';

const DATE = '2026-03-01T00:00:00.000Z';
const known = {
  unseen: { runsBeginAs: 'success' },
  paused: { is_paused: true },
  broken: { has_import_errors: true },
  scheduled: { schedule_interval: { __type: 'CronExpression', value: '0 3 * * *' } },
};
const airflow = await standInWithRuns('v1', known);
process.env.TIDEGATE_CONN_LEGACY = airflow.login;
afterAll(() => airflow.stop());

/** A DAG whose one task runs the Airflow DAG of the same id. */
function calling(id, options = {}, dagOptions = {}) {
  if (id !== 'unknown') known[id] ??= {};
  return dag(id, dagOptions, (d) => d.airflow('t', { connection: 'legacy', dag: id, retryDelay: 0, ...options }));
}

const runsOf = (id) => airflow.runs.filter(({ dag_id }) => dag_id === id);

/** Waits until Airflow has been asked to run a DAG so many times in all, and gives the one run that is active. */
async function started(id, times = 1) {
  await expect.poll(() => runsOf(id).reduce((sum, { starts }) => sum + starts, 0)).toBe(times);
  expect(airflow.active(id)).toHaveLength(1);
  return airflow.active(id)[0];
}

const textOf = async ({ tidegate }, id, run) =>
  (await tidegate.logs(id, run)).flatMap(({ lines }) => lines.map(({ text }) => text));

describe.concurrent('a task that runs a DAG in Airflow', () => {
  const [orders, exported] = [asset('s3://t/orders'), asset('s3://t/exported')];
  const daily = { schedule: '0 0 1 1 *' };
  const s = sharedStage([
    calling('plain', { outlets: [exported] }, { on: orders }),
    calling('failing', { retries: 1 }),
    calling('dated', {}, daily),
    calling('taken', {}, daily),
    calling('repeated', { existingRun: 'repeat', conf: { full: true } }, daily),
    calling('changed', { retries: 1, conf: (ctx) => ({ attempt: ctx.attempt }) }, daily),
    calling('lingering', { retries: 1 }),
    calling('cancelled'),
    calling('marked'),
    calling('terminated', { heartbeatTimeout: '12s' }),
    calling('slow', { timeout: '2s', heartbeatTimeout: '12s' }),
    calling('refused', { retries: 1, pool: pool('one', { slots: 1 }), map: [1, 2], retryDelay: '1s' }, daily),
    calling('unseen', { timeout: '2s', heartbeatTimeout: '12s' }),
    calling('unanswered'),
    calling('unstoppable'),
    calling('deleted'),
    calling('empty'),
    calling('scheduled', {}, { on: orders }),
    ...['paused', 'broken', 'unknown'].map((id) => calling(id)),
  ]);
  const waiting = async (id, options) => {
    const run = await begin(s, id, options);
    await run.reaches('t', 'deferred');
    return run;
  };

  test('passes on its events, says what it waits for, and refuses a DAG that Airflow also schedules', async () => {
    await s.tidegate.publish(orders, { extra: { rows: 3 } });
    const run = await started('plain');
    expect(run.conf.tidegate).toMatchObject({ dag: 'plain', task: 't', events: [{ extra: { rows: 3 } }] });
    const link = `${airflow.url}/dags/plain/grid?dag_run_id=${run.dag_run_id}`;
    await expect
      .poll(async () => JSON.stringify(await s.tidegate.why('plain')))
      .toContain(`of the Airflow DAG \\"plain\\": ${link}`);
    airflow.end(run, 'success');
    await s.ended('plain', 1);
    const [own] = await s.tidegate.runs('plain');
    expect(await endOf(s, 'plain', own)).toMatchObject({ result: { id: run.dag_run_id, link }, tasks: [{ link }] });
    expect(await s.tidegate.events(exported)).toHaveLength(1);

    await s.ended('scheduled', 1);
    const { error } = await endOf(s, 'scheduled', (await s.tidegate.runs('scheduled'))[0]);
    expect(error).toMatch(/has a schedule of its own \(0 3 \* \* \*\).*schedule=None/);
    expect(runsOf('scheduled')).toEqual([]);
  });

  test("fails with the failed task's name, error and log, after a retry with a new run", async () => {
    const run = await begin(s, 'failing');
    airflow.end(await started('failing'), 'failed');
    const log = String.raw`[('host', "loading\nKeyError: 'id'\n")]`;
    airflow.end(await started('failing', 2), 'failed', { tasks: [{ task_id: 'load', state: 'failed' }], log });
    expect((await run.outcome()).error).toMatch(
      /task "load" of the Airflow DAG "failing" failed: KeyError: 'id'\. See http:\S+&task_id=load$/,
    );
    expect(await textOf(s, 'failing', run.id)).toEqual(expect.arrayContaining(['loading', "KeyError: 'id'"]));
    expect((await textOf(s, 'failing', run.id)).join()).not.toContain('    at ');
    expect(runsOf('failing')).toHaveLength(2);
  });

  test("clears its own run of a logical date once, though Airflow's answer is lost", async () => {
    const first = await begin(s, 'dated', { logicalDate: DATE });
    expect(airflow.end(await started('dated'), 'failed')).toMatchObject({ logical_date: DATE });
    await first.outcome();
    airflow.spoil(/dated.*clear/, { drop: true, after: true });
    const again = await s.tidegate.rerun('dated', first.id, { failed: true });
    airflow.end(await started('dated', 2), 'success');
    expect(await endOf(s, 'dated', again)).toMatchObject({ state: 'success' });
    expect(runsOf('dated')).toMatchObject([{ starts: 2 }]);
  });

  test('runs a date that Airflow has run only if it is told to', async () => {
    for (const dag_id of ['taken', 'repeated'])
      airflow.runs.push({ dag_id, dag_run_id: 'scheduled__1', logical_date: DATE, state: 'success', starts: 0 });
    expect((await runToEnd(s, 'taken', { logicalDate: DATE })).error).toMatch(/already.*success.*existingRun/);
    await begin(s, 'repeated', { logicalDate: DATE });
    expect(runsOf('taken')).toMatchObject([{ starts: 0 }]);
    expect(airflow.end(await started('repeated'), 'success')).toMatchObject({ conf: { full: true } });
    expect(runsOf('repeated')).toMatchObject([{ dag_run_id: 'scheduled__1', state: 'success' }, { starts: 1 }]);
  });

  test('keeps the run of a date that had another conf, and starts one beside it', async () => {
    const run = await begin(s, 'changed', { logicalDate: DATE });
    const interval = { data_interval_start: DATE, data_interval_end: '2026-03-02T00:00:00.000Z' };
    const first = airflow.end(await started('changed'), 'failed', interval);
    const second = airflow.end(await started('changed', 2), 'success');
    expect(await run.outcome()).toMatchObject({ state: 'success', result: { id: second.dag_run_id } });
    expect(runsOf('changed')).toEqual([first, second]);
    expect([first, second]).toMatchObject([{ conf: { attempt: 1 } }, { conf: { attempt: 2 } }]);
    expect(second.logical_date).toMatch(/^2026-03-01T00:00:00\.\d{6}Z$/);
    expect(second.data_interval_end).toBeDefined();
  });

  test('starts nothing while the processes of a run that was cut short may live', async () => {
    const run = await waiting('lingering');
    // Airflow's clock says that somebody marked it 12 seconds ago.
    const markedAt = Date.now() - 12_000;
    const end_date = new Date(markedAt).toISOString();
    const tasks = [{ task_id: 'load', state: 'failed', end_date }];
    airflow.end(await started('lingering'), 'failed', { end_date, tasks });
    airflow.end(await started('lingering', 2), 'success');
    expect(Date.now() - markedAt).toBeGreaterThanOrEqual(14_900);
    await run.outcome();
  });

  test('a cancel stops the run in Airflow, and a rerun starts another', async () => {
    const run = await waiting('cancelled');
    await s.tidegate.cancel('cancelled', run.id);
    expect(await run.outcome()).toMatchObject({ state: 'cancelled' });
    expect(runsOf('cancelled')).toMatchObject([{ state: 'failed' }]);
    expect((await textOf(s, 'cancelled', run.id)).join()).not.toContain('task failed');
    await s.tidegate.rerun('cancelled', run.id, { failed: true });
    airflow.end(await started('cancelled', 2), 'success');
  });

  test('a mark, a termination and a timeout stop it too', async () => {
    const [marked, terminated, slow] = await Promise.all([waiting('marked'), waiting('terminated'), begin(s, 'slow')]);
    await s.tidegate.mark('marked', marked.id, 't', 'success');
    await terminated.handle.terminate();
    expect((await slow.outcome()).error).toContain('it took longer than its timeout of 2s');
    await marked.outcome();
    expect([...airflow.active('slow'), ...runsOf('marked')]).toMatchObject([{ dag_id: 'marked', state: 'failed' }]);
    await expect.poll(() => runsOf('terminated')).toMatchObject([{ state: 'failed' }]);
  });

  test('a retry after Airflow was not reached attaches to the same run, and keeps its slot in a pool', async () => {
    airflow.spoil(/GET \S+refused\/dagRuns\/tidegate/, { status: 403, body: '{"detail":"Forbidden"}' });
    const run = await begin(s, 'refused', { logicalDate: DATE });
    await expect.poll(() => run.task('t[0]')).toMatchObject({ state: 'deferred', attempts: 2 });
    airflow.end(await started('refused'), 'success');
    expect(airflow.end(await started('refused', 2), 'success').logical_date).toMatch(/^2026-03-01T00:00:00\.\d{6}Z$/);
    expect(await run.outcome()).toMatchObject({ state: 'success' });
  });

  test("starts one run when Airflow's answer is lost, and takes a proxy's 404 for an outage", async () => {
    airflow.spoil(/POST \S+unanswered\/dagRuns/, { drop: true, after: true });
    const run = await waiting('unanswered');
    airflow.spoil(/GET \S+unanswered\/dagRuns\/tidegate/, { status: 404, body: '404 page not found' });
    airflow.end(await started('unanswered'), 'success');
    expect(await run.outcome()).toMatchObject({ state: 'success' });
  });

  test('a run that could not be stopped is reported, and a rerun stops it first', async () => {
    const run = await waiting('unstoppable');
    airflow.spoil(/PATCH \S+unstoppable/, { status: 403, body: '{"detail":"Forbidden"}' });
    await s.tidegate.mark('unstoppable', run.id, 't', 'failed');
    expect(JSON.stringify((await endOf(s, 'unstoppable', run)).problems)).toContain('may still be running');
    await s.tidegate.rerun('unstoppable', run.id, { failed: true });
    airflow.end(await started('unstoppable', 2), 'success');
  });

  test('a run that is deleted, or that has no tasks, fails the task', async () => {
    const [deleted, empty] = await Promise.all([waiting('deleted'), waiting('empty')]);
    airflow.runs.splice(airflow.runs.indexOf(await started('deleted')), 1);
    airflow.end(await started('empty'), 'success', { tasks: [] });
    expect((await deleted.outcome()).error).toContain('somebody has deleted the run');
    expect((await empty.outcome()).error).toContain('Airflow ran no task');
  });

  test.for([
    ['paused', 'is paused. Airflow runs nothing of a paused DAG. Unpause it'],
    ['broken', 'has import errors'],
    ['unknown', 'does not exist'],
  ])('a DAG that is %s fails the task at once', async ([id, message]) => {
    expect((await runToEnd(s, id)).error).toContain(`the DAG "${id}" of Airflow at ${airflow.url} ${message}`);
    expect(runsOf(id)).toEqual([]);
  });

  test('workers that stop leave the run alone, and a cancel between two of them stops it', async () => {
    const own = await stage([calling('moved', { onWorkerLost: 'fail' }), calling('between')]);
    const [moved, between] = [await begin(own, 'moved'), await begin(own, 'between')];
    await expect.poll(() => textOf(own, 'moved', moved.id)).toContain('the run is running');
    await between.reaches('t', 'deferred');
    await own.stopWorkers();
    await between.handle.cancel();
    expect(airflow.active('between')).toHaveLength(1);
    await own.startWorker();
    await expect.poll(() => moved.task('t')).toMatchObject({ state: 'deferred', attempts: 2, message: null });
    airflow.end(await started('moved'), 'success');
    expect(await moved.outcome()).toMatchObject({ state: 'success' });
    expect((await textOf(own, 'moved', moved.id)).filter((line) => line === 'the run is running')).toHaveLength(1);
    await between.outcome();
    expect(runsOf('between')).toMatchObject([{ state: 'failed' }]);
  });

  test('a run that has succeeded unseen does not time out', async () => {
    airflow.spoil(/GET \S+unseen\/dagRuns\/tidegate/, { status: 429, headers: { 'retry-after': '20' } });
    expect(await runToEnd(s, 'unseen')).toMatchObject({ state: 'success' });
    expect(runsOf('unseen')).toHaveLength(1);
  });

  test('a test of the DAG does not reach Airflow', async () => {
    const tested = calling('tested', { conf: { n: 1 } });
    await expect(testDag(tested)).rejects.toThrow('it runs the Airflow DAG "tested", which a test does not do');
    const { tasks } = await testDag(tested, { results: { t: { id: 'r1', link: '' } } });
    expect(JSON.stringify(tasks)).toContain('"conf":{"n":1,');
    expect(airflow.requests.filter((request) => request.includes('tested'))).toEqual([]);
  });
});
