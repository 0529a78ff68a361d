import { expect, test } from 'vitest';
import { startProxy } from '../../../scripts/chaos/cluster/proxy.js';
import { dag } from '../../../src/index.js';
import { stage } from '../../support/stage.js';
import { onTestFinished } from '../../support/this-test.js';

test('a task that reaches its worker only after Temporal has given it up does not run', async () => {
  const ran = [];
  const job = (id, options) => dag(id, {}, (d) => d.task('t', { queue: 'far', ...options }, () => void ran.push(id)));
  const s = await stage([job('late', { heartbeatTimeout: '1s', onWorkerLost: 'fail' }), job('next')], { workers: 0 });
  const proxy = await startProxy(Number(s.address.split(':').at(-1)));
  onTestFinished(async () => {
    proxy.heal();
    await s.stopWorkers();
    proxy.close();
  });
  const connect = { address: proxy.address, namespace: s.namespace };
  await Promise.all([
    s.startWorker(undefined, { queues: ['default'] }),
    s.startWorker(undefined, { queues: ['far'], connect }),
  ]);
  const activities = { namespace: s.namespace, taskQueue: { name: 'tidegate/far:test' }, taskQueueType: 2 };
  await expect
    .poll(async () => (await s.temporal.workflowService.describeTaskQueue(activities)).pollers)
    .not.toEqual([]);

  proxy.silence();
  await s.tidegate.trigger('late');
  expect((await s.ended('late', 1)).runs).toMatchObject({ failed: 1 });
  proxy.heal();
  await s.tidegate.trigger('next');
  await s.ended('next', 1);
  expect(ran).toEqual(['next']);
});
