import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { all, asset, dag, every } from '../../src/index.js';
import { BUNDLE_PATH } from '../../src/workers/worker.js';
import { stage } from '../support/stage.js';

const [a, b, out] = ['a', 'b', 'out'].map((name) => asset(`s3://t/${name}`));
const job = (id, options, outlets = []) => dag(id, options, (d) => d.task('t', { outlets }, () => {}));

test('every workflow replays from its history, long chains of lookups included', async () => {
  const partition = { grain: 'day', timezone: 'America/New_York' };
  const s = await stage([
    job('sieved', { on: all(a.where({ n: 1 }).maxAge('1h'), b), debounce: { quiet: '100ms' } }, [out]),
    job('keyed', { on: a.rollup({ from: 'hour' }), partition }),
    job('ticking', { schedule: every('1s'), expect: [{ every: '1s' }], maxActiveRuns: 1 }),
    job('foot', { on: out, settle: true }),
  ]);
  const hour = (index) => new Date(Date.UTC(2026, 0, 1, 5 + (index % 48))).toISOString();
  await s.tidegate.publish(
    a,
    Array.from({ length: 6000 }, (_, i) => ({ partition: hour(i), extra: { n: i % 2 } })),
  );
  await s.received('sieved', 6000);
  await s.tidegate.publish(b);
  await Promise.all([s.ended('foot', 1), s.received('keyed', 6000)]);
  await s.stopWorkers();

  const histories = s.temporal.workflow.list({ query: "WorkflowType != 'tidegatePage'" }).intoHistories();
  const replayed = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(
    { workflowBundle: { codePath: BUNDLE_PATH } },
    histories,
  )) {
    expect(error, workflowId).toBeUndefined();
    replayed.push(workflowId);
  }
  expect(replayed).toEqual(
    expect.arrayContaining(['asset:s3://t/a', 'dag:sieved', 'dag:keyed', 'dag:ticking', 'dag:foot']),
  );
});
