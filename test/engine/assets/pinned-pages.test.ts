import { expect, test } from 'vitest';
import { z } from 'zod';
import { all, asset, dag } from '../../../src/index.js';
import { pageId } from '../../../src/model/base/ids.js';
import { latch, stage } from '../../support/stage.js';

const brief = asset('s3://t/brief', { keep: '200ms' });
const go = asset('s3://t/go');
const many = (length, event = {}) => Array.from({ length }, () => event);

/** The pages of a log with 512 events in each. */
async function pagesOf(s, source, count) {
  const { epoch } = await s.tidegate.temporal.ask(source.spec.log, 'tail', { from: 1, to: 0 });
  const ids = Array.from({ length: count }, (_, nth) => pageId(source.spec.log, epoch, 512 * nth + 1));
  const stateOf = async (id) => {
    const page = await s.temporal.workflow
      .getHandle(id)
      .describe()
      .catch(() => undefined);
    const isAsked = page?.raw.pendingActivities.some(({ lastFailure }) => /still needs/.test(lastFailure?.message));
    return isAsked ? 'needed' : (page?.status.name ?? 'gone');
  };
  const reach = (state, some = ids) =>
    expect.poll(() => Promise.all(some.map(stateOf)), { timeout: 90_000 }).toEqual(some.map(() => state));
  return {
    reach,
    /** What the namespace's retention does in the end. */
    async remove(some = ids) {
      await reach('COMPLETED', some);
      for (const workflowId of some) {
        const request = { namespace: s.namespace, workflowExecution: { workflowId } };
        await s.temporal.workflowService.deleteWorkflowExecution(request);
      }
      await reach('gone', some);
    },
    ids,
  };
}

test.concurrent('a page outlasts its keep while its events are pending or in a run, and then goes', async () => {
  const [started, hold] = [latch(), latch()];
  const reader = dag('reader', { on: all(brief, go), partition: 'key' }, (d) =>
    d.task('count', async (ctx) => {
      started.open();
      await hold.opened;
      return [(await ctx.partitionEvents(brief).toArray()).length, (await ctx.triggering(brief).toArray()).length];
    }),
  );
  const s = await stage([reader]);
  await s.tidegate.publish(brief, many(1100, { partition: 'eu' }));
  const pages = await pagesOf(s, brief, 2);
  await pages.reach('needed');

  await s.tidegate.publish(go, { partition: 'eu' });
  await started.opened;
  const attempt = async () =>
    (await s.temporal.workflow.getHandle(pages.ids[0]).describe()).raw.pendingActivities[0]?.attempt;
  const before = await attempt();
  await expect.poll(attempt, { timeout: 90_000 }).toBeGreaterThan(before);
  hold.open();
  const { lastRun } = await s.ended('reader', 1);
  expect(await s.tidegate.result('reader', lastRun.id)).toEqual([1100, 1100]);

  await pages.remove();
  const rerun = await s.tidegate.rerun('reader', lastRun.id);
  expect(await s.tidegate.wait('reader', rerun.id)).toMatchObject({
    state: 'failed',
    error: expect.stringContaining('the events of "s3://t/brief" from seq 1 to 1024 no longer exist'),
  });
  await expect(s.tidegate.runEvents('reader', lastRun.id)).rejects.toThrow('would be partial');
});

test.concurrent('a retired DAG keeps the pages of its pending events, and of those that it will catch up on', async () => {
  const reader = dag('reader', { on: all(brief, go) }, (d) =>
    d.task('count', async (ctx) => (await ctx.triggering(brief).toArray()).length),
  );
  const s = await stage([reader]);
  await s.tidegate.publish(brief, many(512));
  await s.received('reader', 512);
  await s.deploy([brief, go]);
  await s.tidegate.publish(brief, many(600));
  await (await pagesOf(s, brief, 2)).reach('needed');
  await s.deploy([reader]);
  await s.received('reader', 1112);
  await s.tidegate.publish(go);
  const { lastRun } = await s.ended('reader', 1);
  expect(await s.tidegate.result('reader', lastRun.id)).toBe(1112);
});

test.concurrent('a stopped DAG keeps its pages, also those of release 1 and those with a long id', async () => {
  const long = asset(`s3://t/${'데이터/'.repeat(100)}`, { keep: '200ms' });
  const s = await stage([dag('reader', { on: all(long, go) }, (d) => d.task('t', () => {}))]);
  await s.tidegate.publish(long, many(600));
  await s.received('reader', 600);
  await s.temporal.workflow.getHandle('dag:reader').terminate();
  const pages = await pagesOf(s, long, 1);
  await pages.reach('needed');

  const [workflowId] = pages.ids;
  await s.temporal.workflow.getHandle(workflowId).terminate();
  const args = [{ newest: 1, entries: [{ id: 'e', seq: 1, at: 1 }] }];
  await s.temporal.workflow.start('tidegatePage', { workflowId, taskQueue: 'tidegate', args, startDelay: 1 });
  await pages.reach('needed');
});

test.concurrent('a read that pages that have gone would make partial throws, and any other is whole', async () => {
  const reads = {
    history: (ctx) => ctx.history(brief).toArray(),
    last5: (ctx) => ctx.history(brief).last(5),
    last700: (ctx) => ctx.history(brief).last(700),
    sinceOld: (ctx) => ctx.history(brief).between('2026-01-01T00:00:00Z').toArray(),
    sinceNew: (ctx) => ctx.history(brief).between('2026-02-01T00:00:00Z').toArray(),
    partition: (ctx) => ctx.partitionEvents(brief).toArray(),
  };
  const countOf = (read) =>
    read.then(
      ({ length }) => length,
      ({ message }) => (/would be partial/.test(message) ? 'partial' : message),
    );
  const reader = dag('reader', { on: brief, partition: { grain: 'day' } }, (d) =>
    d.task('read', async (ctx) =>
      Object.fromEntries(
        await Promise.all(Object.entries(reads).map(async ([name, read]) => [name, await countOf(read(ctx))])),
      ),
    ),
  );
  const s = await stage([brief]);
  await s.tidegate.publish(brief, many(512, { partition: '2026-01-05', at: '2026-01-06T00:00:00Z' }));
  await s.tidegate.publish(brief, many(100, { partition: '2026-02-05', at: '2026-02-06T00:00:00Z' }));
  await (await pagesOf(s, brief, 1)).remove();
  await s.deploy([reader]);

  const readFor = async (partition) => (await s.tidegate.trigger('reader', { partition, wait: true })).result;
  expect(await readFor('2026-02-05')).toEqual({
    history: 'partial',
    last5: 5,
    last700: 'partial',
    sinceOld: 'partial',
    sinceNew: 100,
    partition: 100,
  });
  expect(await readFor('2026-01-05')).toMatchObject({ partition: 'partial' });
});

test.concurrent("a stored event that fails the task's schema fails the read, which names it, and can be read untyped", async () => {
  const schema = z.object({
    rows: z.number().refine((n) => n % 2 === 0, 'must be even'),
    unit: z.string().default('kg'),
  });
  const even = asset('s3://t/even', { name: 'even', schema });
  const reader = dag('reader', { on: even }, (d) =>
    d.task('read', async (ctx) => ({
      errors: await Promise.all(
        [ctx.triggering(even).toArray(), ctx.history(even).last(2)].map((read) => read.catch(({ message }) => message)),
      ),
      last: (await ctx.triggering(even).last()).extra,
      untyped: (await ctx.triggering(even).untyped().toArray()).map(({ extra }) => extra),
      history: (await ctx.history(even).untyped().last(2)).length,
    })),
  );
  const waiter = dag('waiter', {}, (d) => {
    const event = d.waitForEvent('event', { on: even, since: '2026-01-01T00:00:00Z' });
    d.task('use', { needs: { event } }, () => {});
  });
  const s = await stage([reader, waiter]);
  await s.tidegate.publish('even', [{ id: 'odd', extra: { rows: 1 } }, { extra: { rows: 2 } }]);
  const { lastRun } = await s.ended('reader', 1);
  const error = `event "odd" (seq 1) of "even" does not fit the asset's schema: extra.rows must be even, got 1. Read it with untyped(), or change the schema.`;
  expect(await s.tidegate.result('reader', lastRun.id)).toEqual({
    errors: [error, error],
    last: { rows: 2, unit: 'kg' },
    untyped: [{ rows: 1 }, { rows: 2 }],
    history: 2,
  });
  expect((await s.tidegate.trigger('waiter', { wait: true })).error).toContain(
    'event "odd" (seq 1) of "even" does not',
  );
});
