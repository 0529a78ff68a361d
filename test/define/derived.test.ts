import { expect, test } from 'vitest';
import { z } from 'zod';
import { compileProject } from '../../src/define/project.js';
import { asset, dag, derived } from '../../src/index.js';
import { stage } from '../support/stage.js';

const source = asset('s3://t/source');

test('its options go to the asset, the DAG and the task', () => {
  const report = derived('s3://t/r', { name: 'my report', on: source, maxActiveRuns: 2, retries: 3 }, () => {});
  expect(compileProject('p', [report, report.dag]).spec.dags).toMatchObject([
    {
      id: 'my-report',
      inputs: [{ uri: source.uri }],
      maxActiveRuns: 2,
      tasks: [{ id: 'my-report', retries: 3, outlets: ['asset:s3://t/r'] }],
    },
  ]);
  expect(() => derived('r', { retrys: 1 }, () => {})).toThrow('unknown option "retrys". Did you mean "retries"?');
});

test('waiting on it does not deploy its producer', () => {
  const report = derived('file:///reports/sales', {}, () => {});
  const reader = dag('reader', { on: report }, () => {});
  expect([...compileProject('p', [reader]).dags.keys()]).toEqual(['reader']);
  expect([...compileProject('p', [reader, report]).dags.keys()]).toEqual(['reader', 'file-reports-sales']);
});

test('a URI that makes no DAG id is refused with the remedy', () => {
  const uri = `s3://t/${'x'.repeat(100)}`;
  expect(() => derived(uri, {}, () => {})).toThrow(
    `asset "${uri}": no DAG id of at most 100 bytes can be made from its name. Give it a short "name" or an "id".`,
  );
  expect(derived(uri, { id: 'short' }, () => {}).dag.id).toBe('short');
});

test("what its function returns is the event's extra", async () => {
  const schema = z.object({ events: z.number() });
  const report = derived('report', { on: source, schema }, (ctx) => ({ events: ctx.triggering(source).count }));
  const s = await stage([report]);
  await s.tidegate.publish(source, [{}, {}]);
  await s.ended('report', 1);
  expect(await s.tidegate.events(report)).toMatchObject([{ extra: { events: 2 }, source: { dag: 'report' } }]);
});
