import { alias, all, asset, dag, derived, type JsonObject } from 'tidegate';
import { connect } from 'tidegate/client';
import { simulate } from 'tidegate/testing';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const schema = z.object({ rows: z.number(), region: z.string().default('eu') });
const orders = asset('s3://shop/orders', { schema });
const plain = asset('s3://shop/plain');
const exported = alias('exported');
type Order = { rows: number; region: string };

const sales = dag('sales', { on: all(orders, [plain, exported]) }, (d) => {
  const total = d.task('total', async (ctx) => {
    for await (const event of ctx.triggering(orders)) expectTypeOf(event.extra).toEqualTypeOf<Order>();
    expectTypeOf((await ctx.history(orders).last())?.extra).toEqualTypeOf<Order | undefined>();
    expectTypeOf((await ctx.history(orders).last(2)).map((event) => event.extra)).toEqualTypeOf<Order[]>();
    for await (const event of ctx.history(exported)) expectTypeOf(event.extra).toEqualTypeOf<JsonObject>();
    return 1;
  });
  const label = d.task('label', { needs: [total] }, (ctx) => (ctx.attempt > 1 ? ctx.skip() : ctx.runId));
  d.task('write', { needs: { total, label, byId: 'total' }, outlets: [orders, exported] }, (ctx, results) => {
    expectTypeOf(results).toEqualTypeOf<{ total: number; label: string; byId: unknown }>();
    ctx.emit(orders, { extra: { rows: results.total }, alias: exported });
    ctx.emit(plain, { extra: { anything: [1] } });
    // @ts-expect-error rows is a number
    ctx.emit(orders, { extra: { rows: results.label } });
    // @ts-expect-error rows is required
    ctx.emit(orders, { extra: { region: 'us' } });
    // @ts-expect-error an event belongs to an asset
    ctx.emit(exported);
  });
  // @ts-expect-error only needed results are given
  d.task('other', { needs: { total } }, (_ctx, { label }) => label);
  // @ts-expect-error an outlet is an asset
  d.task('text', { outlets: ['s3://shop/plain'] }, () => {});
});

// @ts-expect-error an unknown option
dag('typo', { maxActiveRun: 1 }, () => {});
// @ts-expect-error an input is an asset
dag('text', { on: 'orders' }, () => {});

derived('good', { schema, on: orders }, async () => ({ rows: 1 }));
// @ts-expect-error the result is the extra
derived('bad', { schema }, async () => ({ rows: '1' }));

const tidegate = await connect();
expectTypeOf((await tidegate.publish(orders, { extra: { rows: 1 } })).id).toEqualTypeOf<string>();
expectTypeOf(await tidegate.publish(orders, [{ extra: { rows: 1 } }])).toBeArray();
await tidegate.publish('orders', { extra: { anything: true } });
await tidegate.publish(plain, { extra: { anything: true } });
// @ts-expect-error rows is a number
await tidegate.publish(orders, { extra: { rows: '1' } });
// @ts-expect-error in a list too
await tidegate.publish(orders, [{ extra: { rows: '1' } }]);

const sim = simulate([sales, orders]);
sim.publish(orders, { extra: { rows: 1 } });
// @ts-expect-error rows is a number
sim.publish(orders, { extra: { rows: '1' } });

orders
  .where({ rows: { gt: 0 }, region: { glob: 'e*' } })
  .maxAge('1h')
  .where({ $partition: { exists: true } });
plain.where({ 'any.path': 1 });
// @ts-expect-error an unknown field
orders.where({ row: 1 });
// @ts-expect-error still typed after another modifier
orders.sticky().where({ rows: 'many' });

const large = orders.where({ rows: { gt: 100 } });
dag('with-params', { on: large, params: z.object({ limit: z.number().default(10) }) }, (d) => {
  d.task('read', async (ctx) => {
    expectTypeOf(ctx.params).toEqualTypeOf<{ limit: number }>();
    expectTypeOf(ctx.logicalDate).toEqualTypeOf<Date | null>();
    expectTypeOf(ctx.interval).toEqualTypeOf<{ start: Date; end: Date } | null>();
    expectTypeOf(ctx.partition).toEqualTypeOf<string | null>();
    expectTypeOf(ctx.missing).toEqualTypeOf<readonly string[]>();
    for await (const event of ctx.triggering(large)) expectTypeOf(event.extra).toEqualTypeOf<Order>();
    for await (const event of ctx.partitionEvents(orders)) expectTypeOf(event.extra).toEqualTypeOf<Order>();
    // @ts-expect-error an unknown param
    return ctx.params.limt;
  });
});
// @ts-expect-error an expectation has one of by and every
dag('both', { expect: [{ by: '@daily', every: '1h' }] }, () => {});
// @ts-expect-error an unknown grain
dag('grain', { on: orders, partition: { grain: 'minute' } }, () => {});
