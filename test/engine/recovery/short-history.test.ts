import { tsToMs } from '@temporalio/common/time';
import { expect, test } from 'vitest';
import { LONG_TASK_TIMEOUT, SHORT_TASK_TIMEOUT } from '../../../src/core/base/task-timeout.js';
import { asset } from '../../../src/index.js';
import { recorder } from '../../support/recorder.js';
import { stage } from '../../support/stage.js';

test('a quiet log and its DAG leave a long history behind, and lose nothing', async () => {
  const a = asset('s3://t/a');
  const consumer = recorder('consumer', { on: a }, [a]);
  const s = await stage([consumer.dag]);
  const describe = (id) => s.temporal.workflow.getHandle(id).describe();

  const ids = Array.from({ length: 16 }, (_, i) => `e${i}`);
  for (const [index, id] of ids.entries()) {
    await s.tidegate.publish(a, { id });
    await s.ended('consumer', index + 1);
  }

  for (const id of ['asset:s3://t/a', 'dag:consumer'])
    await expect.poll(async () => (await describe(id)).historyLength, { interval: 500 }).toBeLessThan(60);
  await s.tidegate.publish(a, [{ id: 'e0' }, { id: 'last' }]);
  await s.ended('consumer', 17);
  expect(consumer.runs.flat()).toEqual([...ids, 'last']);

  // The workflow task timeout follows the weight of the history.
  const dag = s.temporal.workflow.getHandle('dag:consumer');
  const timeout = async () => tsToMs((await dag.describe()).raw.executionConfig.defaultWorkflowTaskTimeout);
  expect(await timeout()).toBe(SHORT_TASK_TIMEOUT);
  await dag.signal('unknown', 'x'.repeat(1_100_000));
  await expect.poll(timeout).toBe(LONG_TASK_TIMEOUT);
});
