import { expect, test } from 'vitest';
import { asset } from '../../../src/index.js';
import { stage } from '../../support/stage.js';

const a = asset('s3://t/a');

test('small publishes go as updates while a worker answers, and keep their order when it has gone', async () => {
  const s = await stage([a]);
  const ids = [];
  const publish = async () => ids.push((await s.tidegate.publish(a)).id);
  const updatesOf = async (workflowId) => {
    const { events } = await s.temporal.workflow.getHandle(workflowId).fetchHistory();
    return events.flatMap((event) => event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest.input.name);
  };
  await expect.poll(() => publish().then(() => updatesOf('asset:s3://t/a'))).toContain('offer');
  await expect.poll(() => publish().then(() => updatesOf('tidegate:board'))).toContain('post');

  await s.stopWorkers();
  for (let n = 0; n < 3; n++) await publish();
  await s.startWorker();
  await publish();
  await expect.poll(() => s.asset(a)).toMatchObject({ events: ids.length, duplicates: 0 });
  expect((await s.tidegate.events(a, { limit: 10_000 })).map(({ id }) => id)).toEqual(ids);
});
