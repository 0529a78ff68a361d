import { describe, expect, test } from 'vitest';
import { firstStep } from '../../src/cli/render/welcome.js';
import { CatalogIndex } from '../../src/core/catalog/catalog-index.js';
import { acceptProposal, emptyCatalog } from '../../src/core/catalog/fold.js';
import { outlineOf } from '../../src/core/catalog/outline.js';
import { planDeploy } from '../../src/core/catalog/plan.js';
import { compileProject } from '../../src/define/project.js';
import { all, asset, cron, dag } from '../../src/index.js';
import { simulate } from '../../src/testing/index.js';
import { airflow } from '../../src/watchers/index.js';

const [a, b, c] = ['a', 'b', 'c'].map((name) => asset(`s3://t/${name}`, { name }));
const job = (id, options, outlets = []) => dag(id, options, (d) => d.task('t', { outlets }, () => {}));
const now = '2026-03-10T12:00Z';
const seqs = (sim) => sim.runs.map(({ events }) => events.map(({ seq }) => seq));

describe('a retired DAG', () => {
  const paused = job('d', { on: a });

  test('comes back with its pause and its events, and catches up on those that it missed', () => {
    const sim = simulate([paused], { now });
    sim.pause('d');
    sim.publish(a);
    expect(sim.deploy([a])).toMatchObject({ retired: ['d'], dropped: [], needsConfirmation: true });
    sim.publish(a);
    sim.advance('29d');
    expect(sim.deploy([paused])).toMatchObject({ added: ['d'], revived: ['d'], needsConfirmation: false });
    expect([sim.describeDag('d').state, sim.trace(a, 2).fates[0].fate, sim.runs]).toEqual(['paused', 'pending', []]);
    sim.resume('d');
    expect(seqs(sim)).toEqual([[1, 2]]);
  });

  test('catches up although it had never had an event', () => {
    const sim = simulate([paused], { now });
    sim.deploy([a]);
    sim.publish(a);
    sim.deploy([paused]);
    expect(seqs(sim)).toEqual([[1]]);
  });

  test('starts nothing meanwhile, and then runs the ticks and the backfill that it owes', () => {
    const daily = job('d', {
      schedule: '@daily',
      catchup: true,
      maxActiveRuns: 1,
      deadlines: [{ from: 'queued', after: '9d' }],
    });
    const sim = simulate([daily], { now });
    sim.pause('d');
    sim.backfill('d', { from: '2026-03-01', to: '2026-03-01' });
    sim.deploy([]);
    sim.advance('2d');
    sim.deploy([daily]);
    expect(sim.runs).toEqual([]);
    sim.resume('d');
    while (sim.why('d').active.length > 0) sim.finish('d');
    expect(sim.runs.map(({ ds }) => ds).sort()).toEqual(['2026-03-01', '2026-03-11', '2026-03-12']);
  });

  test('begins anew after 30 days', () => {
    const sim = simulate([paused], { now });
    sim.pause('d');
    sim.publish(a);
    sim.deploy([a]);
    sim.advance('32d');
    expect(sim.deploy([paused]).revived).toEqual([]);
    expect(sim.describeDag('d')).toMatchObject({ state: 'waiting', inputs: [{ received: 0 }] });
  });
});

describe('a renamed DAG', () => {
  const options = { schedule: cron('@daily', { start: '2026-03-08' }), catchup: true, on: all(a, b), maxActiveRuns: 3 };

  test('is suggested by the plan', () => {
    const sim = simulate([job('old', options), job('gone', {})], { now });
    const plan = sim.deploy([job('other', { on: c }), job('new', options)]);
    expect(plan).toMatchObject({ retired: ['old', 'gone'], likelyRenames: [{ dag: 'new', formerly: 'old' }] });
  });

  test.each(['at once', 'after a retirement'])('takes over its pause, events, ledger and active runs %s', (when) => {
    const sim = simulate([job('old', options)], { now });
    sim.finish('old');
    sim.finish('old');
    sim.pause('old');
    sim.publish(a);
    if (when !== 'at once') sim.deploy([a, b]);
    const plan = sim.deploy([job('new', { ...options, formerly: 'old' })]);
    expect(plan).toMatchObject({
      added: [],
      retired: [],
      renamed: [{ dag: 'new', formerly: 'old' }],
      needsConfirmation: false,
    });
    expect(sim.describeDag('new')).toMatchObject({
      state: 'paused',
      inputs: [{ pending: 1 }, {}],
      why: { active: [expect.any(String)] },
    });
    sim.finish('new');
    expect(sim.planBackfill('new', { from: '2026-03-08', to: '2026-03-10' }).map(({ last }) => last)).toEqual(
      Array(3).fill('success'),
    );
    sim.resume('new');
    sim.publish(b);
    expect(sim.runs.slice(3)).toMatchObject([{ dag: 'new', cause: 'data', events: [{ seq: 1 }, { seq: 1 }] }]);
  });

  test('hands its state back if the deploy is rolled back', () => {
    const sim = simulate([job('old', options)], { now });
    sim.deploy([job('new', { ...options, formerly: 'old' })]);
    sim.publish(a);
    expect(sim.deploy([job('old', options)]).renamed).toEqual([{ dag: 'old', formerly: 'new' }]);
    expect([sim.runs.length, sim.describeDag('old').inputs[0].pending]).toEqual([3, 1]);
  });

  test('keeps its own state in later deploys, and is told when formerly comes too late', () => {
    const sim = simulate([job('old', { on: a })], { now });
    sim.deploy([job('new', { on: a })]);
    const late = job('new', { on: a, formerly: 'old' });
    expect(sim.deploy([late])).toMatchObject({ renamed: [], ignoredRenames: [{ dag: 'new', formerly: 'old' }] });
    expect(sim.deploy([late])).toMatchObject({ unchanged: ['new'], ignoredRenames: [] });
  });

  test("that is retired and comes back has its own state, and not the old DAG's again", () => {
    const renamed = job('new', { on: a, formerly: 'old' });
    const sim = simulate([job('old', { on: a })], { now });
    sim.publish(a);
    sim.pause('old');
    sim.publish(a);
    sim.deploy([renamed]);
    sim.resume('new');
    sim.deploy([a]);
    expect(sim.deploy([renamed])).toMatchObject({ renamed: [], revived: ['new'] });
    sim.publish(a);
    expect(seqs(sim)).toEqual([[1], [2], [3]]);
    expect(() => sim.deploy([job('old', { on: a }), job('new', { on: a })])).toThrow('its workflow has not ended');
  });

  test("never overwrites a retired DAG's state", () => {
    const sim = simulate([job('d', { on: a })], { now });
    sim.pause('d');
    sim.publish(a);
    for (const options of [{}, { formerly: 'd' }]) sim.deploy([job('e', { on: a, ...options })]);
    expect(sim.deploy([job('d', { on: a, formerly: 'e' })])).toMatchObject({
      renamed: [],
      revived: ['d'],
      retired: ['e'],
      ignoredRenames: [{ dag: 'd' }],
    });
    expect(sim.describeDag('d')).toMatchObject({ state: 'paused', inputs: [{ pending: 1 }] });
  });

  test('cannot take over a DAG that the file still has, or that another takes over', () => {
    expect(() => simulate([job('old', {}), job('new', { formerly: 'old' })])).toThrow('which the file still has');
    expect(() => simulate(['x', 'y'].map((id) => job(id, { formerly: 'old' })))).toThrow('dag "x" takes over already');
  });
});

describe('pending events that an edit drops', () => {
  test.each([
    ['removed', job('d', { on: b })],
    ['given another URI', job('d', { on: all(c, b) })],
  ])('are in the plan and counted as discarded, when their input is %s', (_, edited) => {
    const sim = simulate([job('d', { on: all(a, b) })], { now });
    sim.publish(a, [{}, {}]);
    expect(sim.deploy([edited])).toMatchObject({
      dropped: [{ dag: 'd', asset: a.uri, events: 2, reason: 'removed' }],
      needsConfirmation: true,
    });
    expect(sim.describeDag('d').inputs.at(-1)).toMatchObject({
      name: 'a',
      removed: true,
      received: 2,
      discarded: 2,
      pending: 0,
    });
  });

  test('are in the plan when their keys change', () => {
    const sim = simulate([job('d', { on: all(a, b), partition: { grain: 'day' } })], { now });
    sim.publish(a, { partition: '2026-03-01' });
    expect(sim.deploy([job('d', { on: all(a, b), partition: { grain: 'month' } })])).toMatchObject({
      dropped: [{ asset: a.uri, events: 1, reason: 'repartitioned' }],
      repartitioned: ['d'],
    });
  });

  test('need no yes if there are none', () => {
    const sim = simulate([job('d', { on: all(a, b) })], { now });
    expect(sim.deploy([job('d', { on: b })])).toMatchObject({ changed: ['d'], dropped: [], needsConfirmation: false });
  });
});

describe('a plan that cannot ask the DAGs', () => {
  const specOf = (dags, { name = 'p', version } = {}) => compileProject(name, dags, { version }).spec;
  const plan = (next, ...live) => {
    const catalog = live.reduce(
      (all, spec) => acceptProposal(all, { id: spec.name, at: 1, project: outlineOf(spec) }),
      emptyCatalog(),
    );
    return planDeploy(new CatalogIndex(catalog), next, { kept: new Set(), backlogs: new Map() });
  };

  test('counts what it cannot rule out as lost', () => {
    const live = specOf([job('d', { on: all(a, b) })]);
    expect(plan(specOf([job('d', { on: b })]), live).dropped).toEqual([
      { dag: 'd', asset: a.uri, events: null, reason: 'removed' },
    ]);
    expect(plan(specOf([job('d', { on: all(a, b), partition: 'key' })]), live).repartitioned).toEqual(['d']);
    expect(plan(specOf([job('d', { on: all(a, b, c) })]), live).needsConfirmation).toBe(false);
  });

  test('says that only the code has changed', () => {
    const [before, after] = ['v1', 'v2'].map((version) => specOf([job('d', {})], { version }));
    expect(plan(after, before)).toMatchObject({ codeChanged: ['d'], changed: [], unchanged: [] });
  });

  test("names another project's DAGs that an outlet leaves without a producer", () => {
    const theirs = specOf([job('report', { on: a })], { name: 'theirs' });
    expect(plan(specOf([job('load', {})]), specOf([job('load', {}, [a])]), theirs).unproduced).toEqual([
      { asset: a.uri, dags: ['report'] },
    ]);
  });
});

test('why says when a missing input has no producer, or one that has failed or is paused', () => {
  const [load, report] = [job('load', {}, [a]), job('report', { on: all(a, b) })];
  const sim = simulate([load, report], { now });
  expect(sim.why(report)).toMatchObject({ summary: 'Waiting for a and b.', holds: [], unproduced: [{ asset: b.uri }] });
  const { id } = sim.trigger(load);
  sim.finish(load, 'failed');
  expect(sim.why(report).summary).toBe(
    `Waiting for a and b. But dag "load", which produces a, failed in its last run, ${id}.`,
  );
  sim.pause(load);
  expect(sim.why(report).holds).toMatchObject([
    { kind: 'producer', message: 'dag "load", which produces a, is paused' },
  ]);
  sim.deploy([job('load', {}), report]);
  sim.deploy([report]);
  expect(sim.why(report).summary).toBe('Waiting for a and b. But no DAG or watcher produces a any more.');
});

test('startPaused holds only for the first deploy', () => {
  const sim = simulate([job('d', { on: a, startPaused: true })], { now });
  sim.publish(a);
  expect(sim.runs).toEqual([]);
  sim.resume('d');
  sim.deploy([job('d', { on: a, startPaused: true, maxActiveRuns: 2 })]);
  sim.publish(a);
  expect(seqs(sim)).toEqual([[1], [2]]);
});

test('why does not blame a paused producer whose events a watcher brings, and dev does not suggest to trigger it', () => {
  const mirrored = asset('mirrored', { watch: airflow({ connection: 'airflow' }) });
  const dags = [job('load', { startPaused: true }, [mirrored]), job('report', { on: mirrored })];
  expect(simulate(dags, { now }).why('report')).toMatchObject({
    summary: 'Waiting for mirrored.',
    holds: [],
    notes: ['dag "load", which produces mirrored, is paused, but a watcher can also bring the events'],
  });
  expect(firstStep(compileProject('p', dags).spec)).toBeUndefined();
  expect(firstStep(compileProject('p', [...dags, job('manual', {})]).spec)).toBe('trigger manual');
});
