import { afterAll, expect, test } from 'vitest';
import { startEventTable } from '../../scripts/airflow/stand-in-events.js';
import { microsToIso } from '../../src/airflow/client/events.js';
import { watcherProblems } from '../../src/cli/render/watchers.js';
import { asset, dag, secrets } from '../../src/index.js';
import { airflow } from '../../src/watchers/index.js';
import { recorder } from '../support/recorder.js';
import { sharedStage } from '../support/stage.js';

const watch = (options) => airflow({ connection: 'airflow', interval: 50, ...options });
const checks = { not_empty: { rows: { gt: 0 } } };
const orders = asset('s3://shop/orders', { name: 'orders', checks, watch: watch({ send: true }) });
const large = asset('s3://shop/large', { name: 'large', watch: watch() });
const daily = asset('s3://shop/daily', { watch: watch().map((message) => ({ partition: message.json().day })) });
const sales = asset('s3://shop/sales', { name: 'sales', checks, watch: watch({ send: true }) });
const unknown = asset('s3://shop/sale', { name: 'unknown', watch: watch({ send: true }) });

const table = await startEventTable('v2', { uris: [orders, large, daily, sales].map(({ uri }) => uri) });
afterAll(table.stop);
const report = recorder('report', { on: orders }, [orders]);
const s = sharedStage([
  [report.dag, daily, sales],
  recorder('of_large', { on: large }, [large]).dag,
  recorder('waiting', { on: unknown }, [unknown]).dag,
  dag('producing', {}, (d) => d.task('t', { outlets: [unknown] }, () => {})),
  secrets({ connection: () => table.login }),
]);

test.concurrent('a mirrored event has its time and origin, is checked, and is never sent back', async () => {
  const { tidegate } = s;
  const { id, micros } = table.add(orders.uri, { extra: { rows: 0 }, dag: 'load' });
  await expect.poll(async () => (await tidegate.why('report')).holds).toMatchObject([{ kind: 'check' }]);
  const source = { watcher: 'airflow:airflow', airflow: { event: id, dag: 'load', task: 'copy', run: 'run-1' } };
  const at = new Date(Math.floor(micros / 1000)).toISOString();
  expect(await tidegate.events(orders)).toMatchObject([
    { id: `airflow/${id}@${microsToIso(micros)}`, at, source, extra: { rows: 0 } },
  ]);
  expect((await tidegate.why('report')).notes).toEqual([
    `the last event of orders, at ${at}, came from Airflow's task load/copy, in the run run-1`,
  ]);
  await tidegate.release(orders, 1);
  await expect.poll(() => report.runs).toHaveLength(1);
  await tidegate.publish(orders, { extra: { rows: 1 } });
  await expect.poll(() => table.extrasOf(orders.uri)).toMatchObject([{ rows: 0 }, { rows: 1, tidegate: { seq: 3 } }]);
});

test.concurrent('an event that fails a check is sent when it is released, and does not come back', async () => {
  const { tidegate } = s;
  for (const rows of [0, 5]) await tidegate.publish(sales, { extra: { rows } });
  await expect.poll(() => table.extrasOf(sales.uri)).toMatchObject([{ rows: 5 }]);
  await tidegate.release(sales, 1);
  await expect.poll(() => table.extrasOf(sales.uri)).toMatchObject([{ rows: 5 }, { rows: 0 }]);
  table.add(sales.uri, { extra: { rows: 9 } });
  await expect.poll(async () => (await tidegate.events(sales)).map(({ extra }) => extra.rows)).toEqual([0, 5, 0, 9]);
});

test.concurrent('a map keeps the origin, and an extra that is too large is a dead letter that why names', async () => {
  table.add(large.uri, { extra: { text: 'x'.repeat(70_000) } });
  table.add(daily.uri, { extra: { day: '2026-01-01' }, dag: 'load' });
  await expect
    .poll(() => s.tidegate.events(daily))
    .toMatchObject([{ partition: '2026-01-01', source: { airflow: { dag: 'load' } } }]);
  await expect
    .poll(async () => (await s.tidegate.why('of_large')).notes)
    .toEqual([expect.stringContaining('has 1 dead letter for large')]);
  const [letter] = await s.tidegate.deadLetters('airflow:airflow');
  expect(letter).toMatchObject({ asset: large.uri, error: expect.stringContaining('64 KB') });
});

test.concurrent('a URI that Airflow lacks shows in status and in why, for reading and for sending', async () => {
  const { tidegate } = s;
  await expect
    .poll(async () => (await tidegate.why('waiting')).holds[0]?.message)
    .toMatch(/may get no events for unknown: Airflow has no asset .* Did you mean "s3:\/\/shop\/sales"/);
  await tidegate.publish(unknown, {});
  await expect
    .poll(async () => (await tidegate.why('producing')).notes)
    .toEqual([expect.stringContaining('is not sending the events of unknown: event 1 has not been sent')]);
  expect(watcherProblems(await tidegate.watchers()).slice(0, 2)).toEqual([
    expect.stringContaining('airflow:airflow is not sending the events of s3://shop/sale: event 1'),
    expect.stringContaining('airflow:airflow may get no events for s3://shop/sale: Airflow has no asset'),
  ]);
});
