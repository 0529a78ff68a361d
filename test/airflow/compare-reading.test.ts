import { expect, onTestFinished, test } from 'vitest';
import { page, startStandIn } from '../../scripts/airflow/stand-in.js';
import { airflowAt } from '../../src/airflow/client/airflow.js';
import { compareAirflow } from '../../src/airflow/compare/index.js';
import { comparisonLines } from '../../src/cli/commands/import/comparison.js';

const START = Date.now() - 86_400_000;
const iso = (seconds) => new Date(START + seconds * 1000).toISOString();

const assets = ['a', 'b', 'c', 'c'].map((name, n) => ({
  id: n + 1,
  uri: `s3://x/${name}`,
  name: `n${n}`,
  producers: [],
  aliases: [],
}));
const on = (id, expression, more = {}) => ({ id, expression, timetable: 'Asset', maxActiveRuns: 1, ...more });

/** Airflow 2's API. Events are `[dataset id, time, run]`, and runs are `id: [due, start, end]`, all of the DAG "d". */
async function compare(dags, events, runs = {}, queue = []) {
  const server = await startStandIn('v1', (app) => {
    const rows = events.map(([dataset_id, time, run], n) => ({
      id: n + 1,
      dataset_id,
      dataset_uri: assets[dataset_id - 1].uri,
      timestamp: iso(time),
      created_dagruns: run ? [{ dag_id: 'd', dag_run_id: run }] : [],
    }));
    const runRows = Object.entries(runs).map(([dag_run_id, times]: [string, number[]]) => {
      const [logical_date, start_date, end_date] = times.map(iso);
      return { dag_run_id, run_type: 'dataset_triggered', state: 'success', logical_date, start_date, end_date };
    });
    app.get('/datasets/events', (c) => page(c, 'dataset_events', rows));
    app.get('/dags/d/dagRuns', (c) => page(c, 'dag_runs', runRows, 2));
    if (queue.length > 0)
      app.get('/dags/d/datasets/queuedEvent', (c) => c.json({ queued_events: queue.map((uri) => ({ uri })) }));
  });
  onTestFinished(server.stop);
  const found = await compareAirflow(airflowAt(server.login), { version: '2.10.5', dags, assets, leftOut: [] }, START);
  expect(server.requests.filter((request) => !request.startsWith('GET '))).toEqual([]);
  return found;
}

const burst = [
  [1, 0, 'r1'],
  [1, 10, 'r2'],
  [1, 20],
];
const burstRuns = { r1: [0, 1, 61], r2: [10, 62, 122] };

test("it reads Airflow 2's events, runs and queue", async () => {
  const dags = [on('d', 's3://x/a'), { id: 'nightly', timetable: '0 0 * * *' }];
  expect((await compare(dags, burst, burstRuns)).dags).toMatchObject([
    { dag: 'd', replayed: { stranded: [{ id: 3, leftOutOf: 'r2' }], later: { most: 2000 } }, unknown: [] },
  ]);
  expect((await compare(dags, burst, burstRuns, ['s3://x/a'])).dags[0].replayed.stranded).toEqual([]);
});

test('a run that was created while the history was read strands nothing', async () => {
  const { dags } = await compare([on('d', 's3://x/a')], [...burst.slice(0, 2), [1, 20, 'r3']], burstRuns);
  expect(dags[0].replayed.stranded).toEqual([]);
});

test('a DAG whose inputs have changed is replayed only since then', async () => {
  const events = [
    [2, 0, 'r1'],
    [1, 900, 'r1'],
    [1, 2000, 'r2'],
  ];
  const { dags } = await compare([on('d', 's3://x/a', { paused: true })], events, {
    r1: [900, 901, 910],
    r2: [2000, 2001, 2010],
  });
  expect(dags[0]).toMatchObject({
    replayed: { events: 1, later: { most: 1000 } },
    unknown: [
      `It ran on other assets up to ${iso(900)}, so only the time since is replayed.`,
      expect.stringMatching(/paused now/),
    ],
  });
});

test('a condition that the history cannot follow is not replayed', async () => {
  const dags = [
    on('by-ref', { any: ['s3://x/a', { asset_ref: { name: 'n1' } }] }),
    on('twins', 's3://x/c'),
    on('hidden', undefined),
  ];
  const found = await compare(dags, burst);
  expect(found.dags.map(({ replayed }) => replayed)).toEqual([null, null, null]);
  expect(comparisonLines(found).join('\n')).toMatch(
    /by-ref\n.*Asset\.ref.*\n {2}twins\n.*shares its URI.*\n {2}hidden\n.*does not say how/,
  );
});

test('with no events or no such DAG, it says so', async () => {
  expect(comparisonLines(await compare([on('d', 's3://x/a')], []))).toEqual([
    expect.stringMatching(/no asset events .* --since/),
  ]);
  expect(comparisonLines(await compare([], burst))).toEqual([expect.stringMatching(/nothing to compare/)]);
});
