// The project as it is at the end of a recording. Each corpus keeps a copy, as a user keeps a file through an upgrade.
// The tests name some of its DAGs and assets, so add to it, and leave those as they are.
import { alias, all, any, asset, atLeast, cron, dag, every, pool } from 'tidegate';
import { airflow, poller } from 'tidegate/watchers';
import { z } from 'zod';

/** Longer than any corpus will be kept. */
const EVER = '90y';
const named = (name, options) => asset(`s3://corpus/${name}`, { name, ...options });
export const job = (id, options, taskOptions = {}) =>
  dag(id, options, (d) => d.task('work', taskOptions, (ctx) => ctx.log(`ran as ${ctx.runId}`)));
const asking = (id, options) => dag(id, options, (d) => d.approval('ask', { subject: 'Go on?' }));

/** With no stack, which would name this machine's folders. */
function fail(message) {
  throw Object.assign(new Error(message), { stack: `Error: ${message}` });
}

export const orders = named('orders', { meta: { owner: 'shop' }, schema: z.looseObject({ rows: z.number() }) });
export const bulk = named('bulk', { keep: EVER });
export const brief = named('brief', { keep: '1s' });
export const long = asset(`s3://corpus/${'long/'.repeat(60)}end`, { name: 'long' });
export const [stock, rates, never, go, raw, left, right, keys, times, bell, fragile, lost] =
  'stock rates never go raw left right keys times bell fragile lost'.split(' ').map((name) => named(name));

// Conditions and inputs

export const join = dag('join', { on: all(bulk.where({ odd: true }), go), description: 'Waits at the end' }, (d) =>
  d.task('read', async (ctx) => (await ctx.triggering(bulk).toArray()).map(({ id }) => id)),
);
const everyTest = {
  rows: { gt: 0, gte: 1, lt: 100, lte: 99, ne: 7 },
  region: { in: ['eu', 'us'] },
  'file.name': { glob: '*.csv' },
  note: { exists: false },
  $uri: { eq: orders.uri },
};
export const inputs = [
  job('filtered', { on: all(any(orders.where(everyTest), stock.changed()), rates.passive()) }),
  job('thinned', { on: bulk.where({ odd: true }) }),
  job('sticky', { on: [orders, rates.sticky()] }),
  job('expiring', { on: atLeast(2, orders.maxAge('1s'), never, go) }),
  job('impatient', { on: all(rates, never.waitAtMost('500ms')) }),
];

// Flow

export const flow = [
  job('each', { on: stock, batch: 'each', maxActiveRuns: 1 }),
  job('latest', { on: stock, batch: 'latest', debounce: { quiet: '300ms', maxWait: '5s' } }),
  job('limited', { on: stock, batch: { max: 2 }, rateLimit: { runs: 1, per: '1s' } }),
  job('dropping', { on: stock, whilePaused: 'drop' }),
  job('paused', { on: stock }),
];

// Steps, aliases and settling

export const newest = alias('newest');
export const diamond = [
  dag('top', { on: raw }, (d) =>
    d.task('split', { outlets: [left, newest] }, async (ctx) => {
      ctx.emit(left, { extra: { side: 'left' }, version: 'v1' });
      ctx.emit(asset('s3://corpus/found'), { alias: newest, extra: { found: true } });
      await ctx.stateOf(left).set('watermark', 7);
    }),
  ),
  job('side', { on: any(left.where({ '$source.dag': 'top' }), newest) }, { outlets: [right] }),
  job('foot', { on: any(left, right), settle: { maxWait: '1m' } }),
];

// Time

const notify = () => {};
export const timedDags = (period) => [
  job('ticking', { schedule: every(period), on: rates, maxActiveRuns: 1 }),
  job('awaiting', { schedule: every(period), waitFor: rates }),
  job('resetting', { on: all(stock, never), resetAt: every(period) }),
  job('expected', { expect: [{ every: period, notify }, { by: every(period) }] }),
];
export const timed = timedDags('365d');

const timezone = 'America/New_York';
const march = { timezone, start: '2025-03-07', end: '2025-03-10', except: ['2025-03-08'], dataInterval: true };
export const past = [
  job(
    'daily',
    {
      schedule: cron(['30 2 * * 1-5', '30 2 * * 0,6'], march),
      catchup: true,
      partition: { grain: 'day', timezone, offset: -1 },
      deadlines: [{ from: 'logicalDate', after: '1h', notify }],
    },
    { outlets: [long] },
  ),
  job('windowed', { schedule: every('6h', { start: '2025-01-01', end: '2025-01-02', dataInterval: '1d' }) }),
];

// Partitions

const at = (grain) => times.where({ grain });
export const partitioned = [
  job('by-key', { on: keys, partition: 'key' }),
  job('restarting', { on: keys, partition: 'key', onLate: 'restart' }),
  job('ignoring', { on: keys, partition: 'key', onLate: 'ignore' }),
  job('by-day', { on: at('hour').rollup({ from: 'hour', min: 2 }), partition: { grain: 'day', timezone } }),
  job('by-week', { on: at('day').rollup({ from: 'day' }), partition: { grain: 'week' } }),
  job('by-month', { on: at('quarter').fanOut({ from: 'quarter' }), partition: { grain: 'month' } }),
  job('by-year', { on: at('quarter').rollup({ from: 'quarter' }), partition: { grain: 'year' } }),
  asking('slow-keys', { on: never, partition: 'key' }),
];

// Tasks

const RULES = `all_success all_failed all_done all_done_min_one_success all_skipped one_success one_failed one_done
  none_failed none_failed_min_one_success none_skipped always`.split(/\s+/);
const callbacks = { onExecute: notify, onSuccess: notify, onFailure: notify, onRetry: notify, onSkipped: notify };
const mutex = pool('mutex', { slots: 1 });

export const rules = dag('rules', { maxActiveTasks: 4, onFailure: notify }, (d) => {
  const good = d.task('good', { memory: '1GB' }, () => 1);
  const bad = d.task('bad', { onFailure: notify }, (ctx) => ctx.rerunOf ?? fail('it broke'));
  const skipped = d.task('skipped', { onSkipped: notify, shareProcess: true }, (ctx) => ctx.skip('nothing to do'));
  for (const when of RULES) d.task(when, { needs: [good, bad, skipped], when }, () => {});
});

const params = z.object({ items: z.array(z.number()).default([1, 2]) });
export const graph = dag('graph', { params, onSuccess: notify }, (d) => {
  const retries = { retries: 2, retryDelay: '50ms', retryBackoff: 2, maxRetryDelay: '1s', retryPolicy: () => 'retry' };
  const list = d.task('list', { ...retries, ...callbacks }, async (ctx) => {
    ctx.log('listing', { attempt: ctx.attempt });
    if (await ctx.state.get('tried')) return ctx.params.items;
    await ctx.state.set('tried', true);
    fail('not yet');
  });
  const doubled = d.task('double', { map: list, pool: mutex, priority: 5 }, (ctx) => ctx.item * 2);
  const choose = d.branch('choose', () => 'chosen');
  d.group('chosen', { needs: [choose] }, (g) => g.task('inner', { map: ['a'], queue: 'other' }, (ctx) => ctx.item));
  d.task('passed-over', { needs: [choose] }, () => {});
  const timeouts = { timeout: '200ms', heartbeatTimeout: '30s', retries: 1, retryDelay: 0, retryPolicy: () => 'retry' };
  d.task('slow', timeouts, (ctx) => (ctx.attempt === 1 ? aborted(ctx) : null));
  return d.task('sum', { needs: { doubled } }, (_ctx, results) => results.doubled.reduce((a, b) => a + b));
});

function aborted({ signal }) {
  return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
}

const secondTime = async ({ state }) => !(await state.compareAndSet('checked', undefined, true));
export const called = job('called', {});
export const kinds = dag('kinds', {}, (d) => {
  d.command('command', { run: ['node', '-p', '"hello"'] });
  const remote = { taskQueue: 'foreign', args: [1], timeout: '1m' };
  d.activity('activity', { name: 'echo', ...remote, retries: 1, retryDelay: 0, retryPolicy: () => 'retry' });
  d.workflow('workflow', { name: 'echo', ...remote });
  d.signal('signal', { workflowId: 'listener', name: 'say', args: ['hello'] });
  d.trigger('trigger', { dag: called, wait: true });
  d.sensor('sensor', { interval: '1s', backoff: 2 }, secondTime);
  d.sensor('holding', { interval: '50ms', hold: true }, secondTime);
  d.sensor('giving-up', { interval: '1s', timeout: '1500ms', onTimeout: 'skip' }, () => false);
  d.wait('time', { for: '200ms' });
  d.waitForEvent('event', { on: bell.where({ rung: 1 }) });
  d.approval('approval', { subject: 'Go on?', timeout: '200ms', default: true });
  d.choice('choice', { subject: 'Where?', options: ['eu', 'us'], multiple: true, responders: ['ann'] });
  d.form('form', { subject: 'How many?', schema: z.object({ rows: z.number() }) });
});

const deadlines = [
  { from: 'queued', after: '100ms', notify },
  { from: 'averageRuntime', after: '1h' },
  { from: '2025-01-01T00:00:00Z' },
];
export const held = asking('held', { maxActiveRuns: 1, deadlines });
export const unheard = asking('unheard', {
  deadlines: [{ from: 'queued', after: '100ms', notify: () => fail('nobody listens') }],
});

export const waiting = dag('waiting', {}, (d) => {
  const unserved = { name: 'echo', taskQueue: 'unserved', timeout: EVER };
  d.activity('pooled', { ...unserved, map: [1, 2], pool: pool('taken', { slots: 2 }), poolSlots: 2 });
  d.sensor('poll', { interval: '1h', key: 'shared', timeout: EVER }, () => false);
  d.waitForEvent('event', { on: bell.where({ rung: 2 }), timeout: EVER });
  d.wait('time', { for: EVER });
});

// Recovery

export const recovering = [
  job('stopped', { on: all(fragile, lost) }),
  job('rewound', { on: fragile }),
  dag('interrupted', {}, (d) =>
    d.task('work', async (ctx) => {
      if (await ctx.state.get('begun')) return;
      await Promise.all([aborted(ctx), ctx.state.set('begun', true)]);
    }),
  ),
];

// Watchers. Each polls once for each owner.

const poll = ({ cursor = 0 }) => ({ events: [{ extra: { nth: cursor + 1 } }], cursor: cursor + 1 });
export const counted = named('counted', { watch: poller({ name: 'counter', interval: '24d', queue: 'other', poll }) });
const files = [{ id: 'good' }, { id: 'bad', extra: 'text' }, { id: 'worse', extra: 'more text' }];
export const listed = named('listed', { watch: poller({ name: 'lister', interval: '24d', poll: () => files }) });

/** It fails as a receiver that is down does, and after a moment for good. */
async function undelivered(notice, { connection }) {
  if (Date.now() > Date.parse(notice.at) + 3000) await connection('unset');
  throw Object.assign(new Error('the receiver is down'), { name: 'DeliveryError' });
}

export const resumed = dag('resumed', { onFailure: undelivered }, (d) => {
  const write = d.task('write', async (ctx) => {
    if (await ctx.state.get('job')) return ctx.idempotencyKey;
    await ctx.state.set('job', 1);
    fail('it broke after writing');
  });
  const both = d.approval('both', {
    subject: 'Go?',
    map: ['ann', 'bo'],
    responders: (ctx) => [ctx.item],
    needs: [write],
  });
  d.task('after', { needs: [both] }, () => {});
});
export const ahead = job('ahead', {});

// Checks

export const tested = named('tested', {
  checks: { not_empty: { rows: { gt: 0 } }, small: { rows: { lt: 9 }, $severity: 'warn' } },
});
export const checking = [
  job('checked', { on: any(tested, never), partition: 'key' }),
  job('unchecked', { on: tested.unchecked() }),
];

// Periods and deploys

const moment = { start: '2025-01-01', end: '2025-01-01T00:00Z' };
export const editedDag = (dataInterval) =>
  job('edited', { schedule: cron('@daily', { ...moment, dataInterval }), catchup: true });
export const edited = editedDag(true);
export const once = job('once', { schedule: cron('@once', { start: '2025-01-01' }) });
export const migrated = job('migrated', {
  schedule: cron('@daily', { start: '2025-01-01', end: '2025-01-03' }),
  catchup: true,
  startPaused: true,
});
export const renamed = job('renamed', { on: all(stock, never), formerly: 'unnamed' });
export const narrowed = job('narrowed', { on: never });
export const upgraded = job('upgraded', { on: all(stock, never) });

// Run control

const bracket = (d, work) => {
  const made = d.task('create', () => 'cluster');
  const needs = { made, work: work([made]) };
  d.task('delete', { teardown: made, needs }, (_ctx, results) => `deleted the ${results.made}`);
};
export const controlled = [
  dag('overdue', { timeout: '1s', onFailure: notify }, (d) =>
    d.task('tidy', { teardown: true, needs: [d.wait('time', { for: EVER })] }, () => {}),
  ),
  dag('hasty', { failFast: true }, (d) =>
    bracket(d, (needs) => {
      d.approval('ask', { needs, subject: 'Go on?' });
      return d.task('bad', { needs }, (ctx) => ctx.rerunOf ?? fail('it broke'));
    }),
  ),
  dag('bracketed', { timeout: EVER }, (d) => bracket(d, (needs) => d.approval('ask', { needs, subject: 'Go on?' }))),
  dag('closing', {}, (d) => {
    const made = d.task('create', { setup: true }, () => {});
    const work = d.wait('time', { needs: [made], for: EVER });
    d.approval('ask', { teardown: made, needs: [work], subject: 'Is it gone?' });
  }),
  dag('unrepeated', {}, (d) =>
    d.task('work', { onWorkerLost: 'fail', retries: 1 }, (ctx) =>
      Promise.all([aborted(ctx), ctx.state.set('begun', 1)]),
    ),
  ),
];

export const grouped = dag('grouped', {}, (d) => {
  const numbers = d.python('numbers', 'jobs:numbers');
  const each = d.group('each', { map: numbers }, (g) => {
    const same = g.python('same', 'jobs:same');
    const ask = g.approval('ask', { needs: [same], subject: 'Go on?' });
    return g.python('shown', 'jobs:shown', { needs: { same, ask } });
  });
  return d.task('all', { needs: { shown: each.tasks } }, (_ctx, { shown }) => shown);
});

const threeDays = cron('@daily', { start: '2025-01-01', end: '2025-01-03' });
export const ordered = [
  dag('balance', { schedule: threeDays, catchup: true, dependsOnPast: true }, (d) =>
    d.task('add', (ctx) => (ctx.ds === '2025-01-02' ? fail('it broke') : null)),
  ),
  dag('chained', { on: stock, batch: 'each', dependsOnPast: true }, (d) =>
    d.task('add', async (ctx) => ((await ctx.triggering(stock).last()).seq === 1 ? fail('it broke') : null)),
  ),
];

// Optional outlets and nodes

const facts = { description: 'One row for each order.', owner: 'shop', tags: ['daily'], upstream: [raw] };
export const [model, unbuilt] = [named('model', facts), named('unbuilt')];
const node = (n, state) => ({ id: `model.${n}`, name: `model_${n}`, type: 'model', state });
export const build = dag('build', {}, (d) => {
  const options = { outlets: [model.optional(), unbuilt.optional(), named('built')], retries: 1, retryDelay: 0 };
  d.task('build', options, async (ctx) => {
    await ctx.publish(model, { id: 'part-1', checks: [{ name: 'unique_id', passed: true }] });
    if (ctx.attempt > 1) return ctx.reportNodes([{ ...node(0, 'success'), startedAt: 1, endedAt: 2, rows: 3 }]);
    // Enough of them to be deflated.
    ctx.reportNodes(Array.from({ length: 20 }, (_, n) => node(n, n === 0 ? 'failed' : 'success')));
    fail('a model broke');
  });
});

// Too many outlets for a run's plan to list, and enough text for the catalog to be compressed.
const outlets = Array.from({ length: 101 }, (_, n) => named(`wide-${n}`, { description: '.'.repeat(16_000) }));
export const wide = dag('wide', {}, (d) =>
  d.task('work', { outlets: outlets.map((outlet) => outlet.optional()) }, (ctx) => ctx.emit(outlets[100])),
);

// Checks and freshness

const checks = { not_empty: { rows: { gt: 0 } }, small: { rows: { lt: 10 }, $severity: 'warn' } };
export const [vetted, batches] = ['vetted', 'batches'].map((name) => named(name, { checks, onCheckFailure: notify }));
export const cue = named('cue');
export const vetting = [
  job('guarded', { on: all(vetted, cue) }),
  job('auditing', { on: vetted.unchecked() }),
  job('guarded-days', { on: batches, partition: { grain: 'day' } }),
];

export const punctualAsset = (period) =>
  named('punctual', {
    expect: [
      { every: period, notify },
      { by: every(period), severity: 'warn' },
    ],
  });
export const punctual = punctualAsset('365d');
export const stale = named('stale', { expect: [{ every: '1s', notify }] });

// On call

export const postponing = named('postponing', { owner: 'finance', tags: ['later'], docs: '# Postponing' });
export const onCall = [
  job('postponed', { on: postponing, owner: 'finance', tags: ['later'], docs: '# Postponed' }),
  job('explained', {}),
  dag('unrepaired', {}, (d) => d.task('work', (ctx) => ctx.runId === 'night' && fail('the table is gone'))),
];

// Work that runs elsewhere

export const shared = named('shared', { watch: airflow({ connection: 'events', send: true }) });
export const elsewhere = [
  dag('in-airflow', {}, (d) => d.airflow('run', { connection: 'runs', dag: 'legacy', retries: 1, retryDelay: 0 })),
  dag('too-long-in-airflow', {}, (d) => d.airflow('run', { connection: 'runs', dag: 'endless', timeout: '3s' })),
  dag('in-kubernetes', {}, (d) => {
    const command = ['sh', '-c', `echo working; echo '{"result":3}' >> "$TIDEGATE_OUTPUT"`];
    const pod = d.pod('pod', { image: 'tools:1', command });
    d.resource('resource', { needs: [pod], manifest: { apiVersion: 'v1', kind: 'ConfigMap', data: { rows: '3' } } });
  }),
];
