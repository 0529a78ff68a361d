import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { awkwardAirflow } from './awkward.js';
import { dagOf, imported } from './support.js';

const on = (expression, more = {}) => dagOf({ timetable: 'Asset', expression, ...more });
const [a, b, c] = ['a', 'b', 'c'].map((name) => ({ asset: { uri: `s3://x/${name}`, name } }));
const ASSETS = [a, b, c].map(({ asset }) => asset);

test('text from Airflow stays text, and the file could be deployed', () => {
  fc.assert(
    fc.property(awkwardAirflow, ({ dags, assets }) => {
      const { text, project, translation } = imported(dags, assets);
      expect(text).not.toMatch(/hunter2|^\s*\/\/\s*@|(?!\n)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\ufffd]/mu);
      expect(project.dags.size).toBe(dags.length);
      for (const [index, { id, facts, params }] of translation.dags.entries()) {
        const dag = project.dags.get(id);
        expect(dag.tasks.get('run_in_airflow').options.dag).toBe(dags[index].id);
        expect(dag.spec).toMatchObject({ ...facts, startPaused: true });
        expect(dag.spec.description).toBe(dags[index].description.trim() || undefined);
        for (const { name, schema } of params)
          expect(dag.params.shape[name].safeParse(undefined).data).toEqual(schema.safeParse(undefined).data);
      }
      for (const { uri, name, meta } of translation.assets) {
        const declared = project.spec.logs.find((log) => log.uri === uri && log.log.startsWith('asset:'));
        expect(JSON.stringify([declared.name, declared.meta])).toBe(JSON.stringify([name, meta]));
      }
    }),
    { seed: 19, numRuns: 50 },
  );
});

describe('conditions', () => {
  test.each([
    [{ all: [a] }, 'on: a,'],
    [{ all: [{ all: [a, b] }, c, a] }, 'on: all(a, b, c),'],
    [{ any: [a, { all: [b, c] }] }, 'on: any(a, all(b, c)),'],
    [{ any: [{ asset_ref: { name: 'a' } }, { asset_ref: { uri: 's3://x/b/' } }] }, 'on: any(a, b),'],
    [{ all: ['s3://x/a', { alias: 'exports' }] }, 'on: all(a, exportsAlias),'],
  ])('%j is written as %s', (expression, code) => {
    expect(imported([on(expression)], ASSETS).text).toContain(code);
  });

  test.each([
    [{ all: [a, { asset_ref: { name: 'gone' } }] }, 'the name "gone", which no asset in Airflow has'],
    [{ any: [a, { asset: { uri: 's3://' } }] }, 'has only a scheme'],
    [{ all: [] }, 'an empty list of assets'],
    [{ most: [a, b] }, 'an unknown part'],
    [undefined, 'does not say how'],
  ])('with %j, neither the condition nor the cron beside it is kept', (expression, reason) => {
    const { spec, text, notes } = imported(
      [on(expression, { timetable: 'Asset or 0 0 * * *', next: '2026-10-18' })],
      ASSETS,
    );
    expect([spec.condition, spec.schedule]).toEqual([null, undefined]);
    expect(text).toContain('// Not translated: It has no schedule, and runs only by hand');
    expect(notes).toContain(reason);
  });

  test('an alias says that it gets no events, and what it has stood for', () => {
    const { notes } = imported([on({ alias: { name: 'daily' } })], [{ uri: 's3://x/a', aliases: ['daily'] }]);
    expect(notes).toMatch(/"daily" gets no events until its producer has moved.* stood for "s3:\/\/x\/a"/);
  });
});

describe('assets', () => {
  test('each is mirrored, and its producer has it as an outlet that gets no event of its own', () => {
    const { spec, project } = imported([dagOf()], [{ uri: 's3://x/a', producers: ['d', 'd'] }, { uri: 's3://x/b' }]);
    expect(spec.tasks).toMatchObject([{ kind: 'airflow', outlets: ['asset:s3://x/a'], optional: true }]);
    expect(project.spec.watchers).toEqual([{ name: 'airflow:airflow', logs: ['asset:s3://x/a', 'asset:s3://x/b'] }]);
  });

  test('a loop loses one outlet, and the DAGs beside it lose none', () => {
    const dags = [
      on(a, { id: 'p' }),
      on(b, { id: 'q' }),
      on({ all: [c, 's3://x/outside'] }, { id: 'r' }),
      dagOf({ id: 's' }),
    ];
    const producers = [['q', 's'], ['p'], ['r']];
    const { translation, notes } = imported(
      dags,
      ASSETS.map((asset, index) => ({ ...asset, producers: producers[index] })),
    );
    expect(translation.dags.map(({ outlets }) => outlets)).toEqual([['s3://x/b'], [], ['s3://x/c'], ['s3://x/a']]);
    expect(notes).toContain('Its outlet "s3://x/a" is left out of the graph');
  });

  test('constants are named after the end of the URI, and are longer only where that clashes', () => {
    const uris = ['s3://eu/orders.csv', 's3://us/orders.csv', 'db://h/shop/2026', 'file:///class'];
    const { values } = imported(
      [dagOf({ id: 'orders' })],
      uris.map((uri) => ({ uri })),
    );
    expect(Object.keys(values).sort()).toEqual(['classAsset', 'orders', 'ordersDag', 'shop2026', 'usOrders']);
  });
});

test('params keep their types, bounds and defaults, and leave secrets to Airflow', () => {
  const params = {
    rows: { value: 5, schema: { type: 'integer', minimum: 1 } },
    tables: { value: ['a'], schema: { type: 'array', items: { type: 'string' } } },
    who: { value: null, schema: { type: 'string' } },
    url: { value: 'db://u:hunter2@h', schema: {} },
  };
  const { project, notes } = imported([dagOf({ params })]);
  const schema = project.dags.get('d').params;
  expect(schema.parse({ who: 'me', more: 1 })).toEqual({ rows: 5, tables: ['a'], who: 'me', more: 1 });
  const accepted = [{}, { who: 'me', rows: 0 }, { who: 'me', tables: [1] }].filter(
    (each) => schema.safeParse(each).success,
  );
  expect(accepted).toEqual([]);
  expect(notes).toContain('The default of the param "url" is left to Airflow');
  expect(
    imported([on(a, { params })])
      .project.dags.get('d')
      .params.parse({}),
  ).toEqual({ rows: 5, tables: ['a'] });
});

test('a default that Python works out is left to Airflow', () => {
  const params = Object.fromEntries(
    Object.entries({ day: '2026-10-18', env: 'prod', mode: 'full', rows: 1000 }).map(([name, value]) => [
      name,
      { value },
    ]),
  );
  const python =
    'DAG("d", params={"day": f"{date.today()}", "env": Variable.get("env"), "mode": "full", "rows": 1_000})';
  const defaultsOf = (dag) =>
    imported([dagOf(dag)])
      .project.dags.get('d')
      .params.parse({});
  expect(defaultsOf({ params, python })).toEqual({ mode: 'full', rows: 1000 });
  expect(defaultsOf({ params })).toEqual({ env: 'prod', mode: 'full', rows: 1000 });
});

test('what is over a limit is cut, with a note', () => {
  const tags = Array.from({ length: 101 }, (_, n) => `t${n}`);
  const { spec, notes } = imported([
    dagOf({ docs: '한\n'.repeat(20_000), tags, maxActiveRuns: 9999, owners: ['b', 'airflow', 'a'] }),
  ]);
  expect([spec.docs.at(-1), spec.tags.length, spec.maxActiveRuns, spec.owner]).toEqual(['…', 100, 500, 'a, b']);
  expect(notes).toMatch(/lowered to 500.*joined.*first 100 tags.*doc_md is cut short/s);
});

test('a DAG gets a note if an AssetWatcher, which stops when the DAG moves, may be what updates its input', () => {
  const consumer = dagOf({ timetable: 'Asset', expression: 's3://t/inbox' });
  expect(imported([consumer], [{ uri: 's3://t/inbox' }]).notes).toContain('AssetWatcher');
  expect(imported([consumer], [{ uri: 's3://t/inbox', producers: ['load'] }]).notes).not.toContain('AssetWatcher');
});
