import { expect, test } from 'vitest';
import { asset, dag } from '../../../src/index.js';
import { OVERVIEW_ID } from '../../../src/model/base/ids.js';
import { stage } from '../../support/stage.js';

const a = asset('s3://t/a');
const report = dag('report', { on: a }, (d) => d.task('t', () => {}));

test('a log or a DAG that is no longer untroubled tells the overview through its history, once', async () => {
  const s = await stage([report]);
  const handle = (id) => s.temporal.workflow.getHandle(id);
  const isUntroubled = async (id) => {
    const { postings } = await handle(OVERVIEW_ID).query('glance', null);
    return postings.find((each) => each.id === id).untroubled === true;
  };
  const posts = async (id) =>
    (await handle(id).fetchHistory()).events.filter(
      (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'postSummary',
    ).length;
  const both = (read) => () => Promise.all(['dag:report', 'asset:s3://t/a'].map(read));

  await s.tidegate.publish(a);
  await expect.poll(async () => (await s.tidegate.describeDag(report)).runs.success).toBe(1);
  await expect.poll(both(isUntroubled)).toEqual([true, true]);
  expect(await both(posts)()).toEqual([0, 0]);

  await s.tidegate.pause(report);
  await handle('asset:s3://t/a').signal('publish', 'no event');
  await expect.poll(both(isUntroubled)).toEqual([false, false]);
  await s.tidegate.publish(a);
  await expect.poll(async () => (await s.tidegate.describeDag(report)).inputs[0].pending).toBe(1);
  expect(await both(posts)()).toEqual([1, 1]);

  await s.tidegate.resume(report);
  await expect.poll(both(isUntroubled)).toEqual([true, false]);
});
