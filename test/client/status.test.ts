import { msToTs } from '@temporalio/common';
import { expect, test } from 'vitest';
import { readStatus } from '../../src/client/dags/status.js';
import { describeLog, newLog } from '../../src/core/assets/state.js';
import { isUntroubled } from '../../src/core/assets/trouble.js';
import { CatalogIndex } from '../../src/core/catalog/catalog-index.js';
import { acceptProposal, emptyCatalog } from '../../src/core/catalog/fold.js';
import { OVERVIEW_ID } from '../../src/model/base/ids.js';

const logs = Array.from({ length: 300 }, (_, n) => ({ log: `asset:${n}`, uri: `${n}` }));
const dags = logs.map(({ uri }) => ({ id: uri, on: null, inputs: [], outlets: [] }));

test('a brief status asks only what is silent, troubled, stopped, newest, restarted, stuck or running', async () => {
  const index = new CatalogIndex(
    acceptProposal(emptyCatalog(), { id: '', at: 0, project: { name: 'shop', dags, logs } }),
  );
  const all = logs.flatMap(({ log }, n) => [log, `dag:${n}`].map((id) => ({ id, n })));
  const at = '2026-01-01T00:00:00.000Z';
  const glances = { 'asset:3': { lastAt: at }, 'dag:3': { lastRun: { at } }, 'dag:6': { active: 1 } };
  const postings = all
    .filter(({ n }) => n !== 0)
    .map(({ id, n }) => ({ id, at: [1000, 3], glance: glances[id] ?? {}, untroubled: n === 1 ? undefined : true }));
  const executions = all
    .filter(({ n }) => n !== 2)
    .map(({ id, n }) => ({
      execution: { workflowId: id },
      startTime: msToTs(n === 4 ? 2000 : 1000),
      searchAttributes: { indexedFields: n === 5 ? { TemporalReportedProblems: {} } : {} },
    }));
  const temporal = {
    ask: async (id) => (id === OVERVIEW_ID ? { postings } : id.endsWith(':2') ? undefined : id),
    call: async () => ({ executions }),
    client: { options: {} },
  };
  const store = { current: async () => index };
  expect(await readStatus(temporal, store, { brief: true })).toEqual({
    dags: [0, 1, 3, 4, 5, 6].map((n) => `dag:${n}`),
    assets: [0, 1, 3, 4, 5].map((n) => `asset:${n}`),
    watchers: [],
    stopped: ['dag:2', 'asset:2'],
    omittedDags: 293,
    omittedAssets: 294,
  });
  const whole = await readStatus(temporal, store, {});
  expect([whole.dags.length, whole.assets.length, whole.omittedDags]).toEqual([299, 299, undefined]);
});

test.each([
  { rejected: 1 },
  { problems: { count: 1 } },
  { failing: [{}] },
  { consumers: [{ error: 'gone' }] },
  { freshness: [{ state: 'stale' }] },
])('an asset with %j is troubled', (trouble) => {
  const described = describeLog(newLog({ revision: 1, spec: logs[0], subscribers: ['report'] }, 0));
  expect([isUntroubled(described), isUntroubled({ ...described, ...trouble })]).toEqual([true, false]);
});
