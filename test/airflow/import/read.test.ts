import { expect, onTestFinished, test } from 'vitest';
import { definitionRoutes } from '../../../scripts/airflow/definitions.js';
import { startStandIn } from '../../../scripts/airflow/stand-in.js';
import { airflowAt } from '../../../src/airflow/client/airflow.js';
import { readAirflow, translate, writeDefinitions } from '../../../src/airflow/import/index.js';
import { load } from './support.js';

async function serve(api, content) {
  const server = await startStandIn(api, definitionRoutes(api, content));
  onTestFinished(server.stop);
  return { ...server, read: (selection = {}) => readAirflow(airflowAt(server.login), selection) };
}

const next = (start, end) => ({ next_dagrun_data_interval_start: start, next_dagrun_data_interval_end: end });
const DAY = next('2026-12-31T00:00:00+00:00', '2027-01-01T00:00:00+00:00');
const cron = (value) => ({ __type: 'CronExpression', value });
const tagged = (...names) => names.map((name) => ({ name }));

test("Airflow 2's schedules, datasets and sources are read with nothing but GETs", async () => {
  const relative = { __type: 'RelativeDelta', years: 0, days: 0, hours: 0, day: null, hour: null };
  const dags = [
    {
      dag_id: 'cron',
      schedule_interval: cron('@daily'),
      timezone: "Timezone('UTC')",
      python: 'DAG("cron", start_date=pendulum.datetime(2026, 1, 1, tz="Asia/Seoul"))',
      ...next('2026-12-30T15:00:00+00:00', '2026-12-31T15:00:00+00:00'),
    },
    { dag_id: 'delta', schedule_interval: { __type: 'TimeDelta', days: 1, seconds: 0, microseconds: 0 }, ...DAY },
    {
      dag_id: 'either',
      schedule_interval: cron('Dataset or 0 0 * * *'),
      dataset_expression: { all: ['s3://x/a'] },
      ...DAY,
    },
    { dag_id: 'gone', is_active: false },
    { dag_id: 'line\nbreak' },
    { dag_id: 'manual', schedule_interval: null, is_active: true },
    { dag_id: 'midnight', schedule_interval: { ...relative, days: 1, hour: 0 }, ...DAY },
    { dag_id: 'monthly', schedule_interval: { ...relative, months: 1 }, ...DAY },
  ];
  const server = await serve('v1', {
    dags,
    assets: [{ id: 1, uri: 's3://x/a', extra: null, producing_tasks: [{ dag_id: 'cron' }] }],
  });
  const inventory = await server.read();
  const { spec } = load(writeDefinitions(translate(inventory))).project;
  expect(
    Object.fromEntries(spec.dags.map((dag) => [dag.id, [dag.schedule, dag.inputs.length, dag.tasks[0].outlets]])),
  ).toEqual({
    cron: [{ crons: ['@daily'], timezone: 'Asia/Seoul', dataInterval: true }, 0, ['asset:s3://x/a']],
    delta: [{ every: 86_400_000, timezone: 'UTC', dataInterval: true }, 0, []],
    either: [{ crons: ['0 0 * * *'], timezone: 'UTC', dataInterval: true }, 1, []],
    manual: [undefined, 0, []],
    midnight: [undefined, 0, []],
    monthly: [undefined, 0, []],
  });
  expect(inventory.leftOut).toEqual([
    { id: 'gone', reason: expect.stringContaining('stale') },
    { id: 'line\nbreak', reason: expect.stringContaining('with this id') },
  ]);
  expect(server.requests.filter((request) => !request.startsWith('GET '))).toEqual([]);
});

test('DAGs are chosen by id or tag from all pages, with only the assets that they use', async () => {
  const dags = Array.from({ length: 205 }, (_, n) => ({ dag_id: `d${n}`, tags: n === 204 ? tagged('x', 'y') : [] }));
  const assets = [7, 8].map((id) => ({ id, uri: `s3://x/${id}`, producing_tasks: [{ dag_id: `d${id}` }] }));
  const server = await serve('v2', { dags, assets });
  const translation = translate(await server.read({ dags: ['d7'], tags: ['y'] }));
  expect([translation.dags.map(({ id }) => id), translation.assets.map(({ uri }) => uri)]).toEqual([
    ['d204', 'd7'],
    ['s3://x/7'],
  ]);
  await expect(server.read({ dags: ['d2044'] })).rejects.toThrow(
    'Airflow has no DAG with the id "d2044". Did you mean "d204"?',
  );
  await expect(server.read({ tags: ['none'] })).rejects.toThrow('Airflow has no DAG with the tag "none".');
});

test('one DAG that cannot be read is left out, a source may be withheld, and a 429 is waited out', async () => {
  const dags = ['a', 'b', 'c'].map((id) => ({ dag_id: id, fileloc: 'one.py', timetable_summary: '0 0 * * *', ...DAY }));
  const server = await serve('v2', { dags });
  server.spoil(/a\/details/, { status: 404 });
  server.spoil(/b\/tasks/, { status: 429 });
  server.spoil(/dagSources/, { status: 403 });
  server.spoil(/importErrors/, { status: 403 });
  const { dags: read, leftOut } = await server.read();
  expect([read.map(({ id }) => id), leftOut]).toEqual([
    ['b', 'c'],
    [{ id: 'a', reason: expect.stringContaining('status 404') }],
  ]);
  expect(server.requests.filter((request) => request.includes('dagSources'))).toHaveLength(1);

  server.spoil(/c\/details/, { status: 403 });
  await expect(server.read()).rejects.toThrow('Give the user a role');
});
