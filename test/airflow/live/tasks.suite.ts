import { beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { airflowAt, at } from '../../../src/airflow/client/airflow.js';
import { asset, dag } from '../../../src/index.js';
import { endOf, runToEnd } from '../../support/runs.js';
import { sharedStage } from '../../support/stage.js';
import { begin } from '../../support/tasks.js';

/** An hour that no earlier use of this Airflow has run. */
const hour = Date.UTC(2020, 1) + (Math.floor(Date.now() / 1000) % 40_000) * 3_600_000;
const [start, end] = [hour, hour + 3_600_000].map((time) => new Date(time).toISOString());
const orders = asset('s3://tasks/orders');

export function tasksSuite(server) {
  const calling = (id, options, dagOptions = {}) =>
    dag(id, dagOptions, (d) => d.airflow('t', { connection: 'live', retryDelay: 0, ...options }));
  const s = sharedStage([
    calling('flaky', { dag: 'tasks_flaky', conf: { rows: 7 }, logicalDate: start }),
    calling('invalid', { dag: 'tasks_flaky', conf: { rows: 'many' } }),
    calling('early', { dag: 'tasks_flaky', logicalDate: new Date(hour - 20 * 365 * 86_400_000) }),
    calling('slow', { dag: 'tasks_slow' }, { on: orders }),
    calling('hourly', { dag: 'tasks_slow' }, { partition: { grain: 'hour' } }),
    calling('paused', { dag: 'tasks_paused' }),
    calling('unknown', { dag: 'tasks_unknown' }),
    calling('twice', { dag: 'tasks_on_assets' }, { on: orders }),
  ]);
  beforeAll(() => {
    process.env.TIDEGATE_CONN_LIVE = server().login('user');
  });
  const read = (path) => airflowAt(server().login('user')).get(path, z.any());
  const idIn = (link) => /runs\/([^/]+)/.exec(link)[1];

  test.concurrent("a failure names Airflow's task and brings its log, and a rerun clears that date's run", async () => {
    const run = await runToEnd(s, 'flaky');
    expect(run.error).toMatch(/task "load" of the Airflow DAG "tasks_flaky" failed: ValueError: the table is locked/);
    expect(run.error).toContain(`${run.tasks[0].link}/tasks/load`);
    expect(JSON.stringify(await s.tidegate.logs('flaky', run.id))).toContain(`7 rows for ${start.slice(0, 10)}`);
    const again = await endOf(s, 'flaky', await s.tidegate.rerun('flaky', run.id, { failed: true }));
    expect(again).toMatchObject({ state: 'success', result: { link: run.tasks[0].link } });
  });

  test.concurrent('a run on events has them in its conf, and a cancel stops it', async () => {
    await s.tidegate.publish(orders, { extra: { rows: 3 } });
    await expect.poll(() => s.tidegate.runs('slow')).toHaveLength(1);
    const [{ id }] = await s.tidegate.runs('slow');
    const task = async () => (await s.tidegate.describeRun('slow', id)).tasks[0];
    await expect.poll(task).toMatchObject({ state: 'deferred' });
    const path = at`/dags/tasks_slow/dagRuns/${idIn((await task()).link)}`;
    await expect.poll(() => read(`${path}/taskInstances/nap`)).toMatchObject({ state: 'running' });
    await s.tidegate.cancel('slow', id);
    expect(await s.tidegate.wait('slow', id)).toMatchObject({ state: 'cancelled' });
    const conf = { tidegate: { events: [{ extra: { rows: 3 } }] } };
    expect(await read(path)).toMatchObject({ state: 'failed', logical_date: null, conf });
    expect(await read(`${path}/taskInstances/nap`)).toMatchObject({ state: 'failed' });
    await s.ended('twice', 1);
    expect((await endOf(s, 'twice', (await s.tidegate.runs('twice'))[0])).error).toContain('a schedule of its own');
  });

  test.concurrent("a time partition's run has its interval", async () => {
    const run = await begin(s, 'hourly', { partition: start.slice(0, 13) });
    await run.reaches('t', 'deferred');
    const found = await read(at`/dags/tasks_slow/dagRuns/${idIn((await run.task('t')).link)}`);
    await s.tidegate.cancel('hourly', run.id);
    const times = [found.logical_date, found.data_interval_start, found.data_interval_end];
    expect(times.map((time) => new Date(time).toISOString())).toEqual([start, start, end]);
    await run.outcome();
  });

  test.concurrent.for([
    ['invalid', /status 400: .*rows.*Check the task's conf against the DAG's params/],
    ['early', /Airflow ran no task of the DAG "tasks_flaky"/],
    ['paused', /is paused\..*Give it schedule=None, and then unpause it/],
    ['unknown', /"tasks_unknown" of Airflow at \S+ does not exist/],
  ])('the task of the DAG "%s" fails with the reason', async ([id, message]) => {
    expect((await runToEnd(s, id)).error).toMatch(message);
  });
}
