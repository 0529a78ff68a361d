// What happens during a recording. The scenarios of one act share no DAG, so they play at once.
import { failingChecks, goingStale } from './asset-health.js';
import { serveForeignQueue } from './foreign.js';
import { longTrail, onCall } from './on-call.js';
import { runControl } from './run-control.js';
import { until } from './until.js';

/** @typedef {Awaited<ReturnType<typeof import('./world.js').openWorld>>} World */
/** @typedef {Record<string, (world: World) => Promise<unknown>>} Act */

const log = (name) => `asset:s3://corpus/${name}`;
const many = (count, event) => Array.from({ length: count }, (_, index) => event(index + 1));

/** @type {Act} */
const withQuickClocks = {
  async inputsAndFlow(w) {
    await Promise.all(['dropping', 'paused'].map((dag) => w.tidegate.pause(dag)));
    await w.publish('rates', { id: 'r1' });
    const extra = { rows: 3, region: 'eu', file: { name: 'a.csv' } };
    await w.publish('orders', { id: 'o1', extra }, { id: 'o2', extra: { rows: 7 } });
    await w.publish('stock', ...['a', 'a', 'b'].map((version) => ({ version })));
    await Promise.all([w.ran('each', 3), w.ran('limited', 2), w.ran('latest', 1), w.ran('impatient', 1)]);
    await Promise.all([w.ran('sticky', 1), w.counted('filtered', 'filtered', 2), w.counted('expiring', 'expired', 2)]);
    await Promise.all([w.counted('dropping', 'discarded', 3), w.counted('resetting', 'discarded', 3)]);
    await Promise.all([w.tidegate.resume('dropping'), w.tidegate.discard('retiring', { asset: 'stock' })]);
  },
  async ticks(w) {
    await w.dagHas('ticking', 'run twice', ({ runs }) => runs.success >= 2);
    await w.dagHas('awaiting', 'run and missed a tick', ({ runs, why }) => runs.success > 0 && why.lastMissedTick);
    await w.tidegate.pause('ticking');
  },
  edit: (w) => w.ran('edited', 1),
  async expectations(w) {
    await w.dagHas('expected', 'an alert', ({ alerts }) => alerts.length > 0);
    await w.tidegate.trigger('expected', { wait: true });
  },
  async interruption(w) {
    const dags = ['interrupted', 'unrepeated'];
    for (const dag of dags) await w.tidegate.trigger(dag, { id: 'across' });
    await w.publish('fragile', { id: 'f1' });
    await w.publish('lost', { id: 'l1' });
    await Promise.all([w.ran('stopped', 1), w.ran('rewound', 1)]);
    await w.publish('fragile', { id: 'f2' });
    await Promise.all([w.counted('stopped', 'pending'), w.ran('rewound', 2)]);
    for (const dag of dags) {
      await until('a task to begin', async () => {
        const { events } = await w.handle(`run:${dag}:across`).fetchHistory();
        return events.some((event) => event.workflowExecutionSignaledEventAttributes);
      });
    }
  },
  async watchers({ tidegate, turnOver }) {
    await until('dead letters', async () => (await tidegate.deadLetters('lister')).length === 2);
    await tidegate.replayDeadLetters('lister');
    await tidegate.discardDeadLetters('lister', { seqs: [1] });
    await turnOver('watched:corpus:counter', 1);
  },
};

/** @param {World} w */
async function outage(w) {
  await w.stopWorker();
  await w.tidegate.publish('fragile', { id: 'f3' });
  await w.handle(log('fragile')).signal('publish', {});
  for (const id of [log('fragile'), 'dag:stopped', 'pool:mutex', 'watched:corpus:lister'])
    await w.handle(id).terminate();
  for (const id of [log('never'), 'dag:rewound']) await w.reset(id);
  const workflowExecution = { workflowId: log('lost') };
  await w.temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
  const isGone = (error) => error.name === 'WorkflowNotFoundError';
  await until('a log to be deleted', () =>
    w
      .handle(log('lost'))
      .describe()
      .then(() => false, isGone),
  );
}

/** @type {Act} */
const afterTheEdit = {
  async recovery(w) {
    await w.publish('lost', { id: 'l2' });
    await Promise.all([w.ran('stopped', 2), w.counted('rewound', 'consumed', 4), w.ran('interrupted', 1)]);
  },
  async pages(w) {
    await w.publish('bulk', ...many(520, (n) => ({ id: `bulk-${n}`, extra: { odd: n % 2 === 1 } })));
    for (const body of [{ extra: { odd: false } }, { typo: true }]) await w.handle(log('bulk')).signal('publish', body);
    await w.publish('brief', ...many(513, () => ({})));
    await w
      .handle(log('brief'))
      .signal('publish', [{ extra: { id: 2 ** 53 } }, { typo: 'x'.repeat(70_000) }, { typo: 1 }]);
    await until('rejected events', async () => (await w.tidegate.rejects('brief')).length === 2);
    await w.tidegate.discardRejects('brief', { seqs: [2] });
    await Promise.all([w.counted('join', 'received', 521), w.ran('thinned', 1)]);
    await w.publish('bulk', { id: 'bulk-1' });
    // A small publish whose update seemed to get no answer.
    await w.tidegate.temporal.update(log('bulk'), 'offer', { id: 'bulk-2' });
    await w.handle(log('bulk')).signal('publish', { id: 'bulk-2' }, { tidegateOffer: 'unanswered' });
    await w.turnOver(log('bulk'), 1);
    const page = { query: "WorkflowType = 'tidegatePage' AND ExecutionStatus = 'Completed'" };
    await until('a page to expire', async () => (await w.temporal.workflow.count(page.query)).count > 0);
  },
  async checks(w) {
    await w.publish('tested', ...['eu', 'us'].map((partition) => ({ partition, extra: { rows: 0 } })));
    await Promise.all([w.counted('checked', 'filtered', 2), w.counted('unchecked', 'consumed', 2)]);
    await w.tidegate.release('tested', 1, { by: 'ann' });
    await w.ran('checked', 1);
  },
  async diamond(w) {
    await w.publish('raw', { id: 'raw1' });
    await w.counted('foot', 'consumed', 2);
    await w.tidegate.stateOf('left').compareAndSet('watermark', 7, 8);
    await w.airflow('/assets/events');
  },
  async partitions(w) {
    const [hours, others] = [['2025-03-09T05:00Z', '2025-03-09T06:00Z'], { day: '2025-03-09', quarter: '2025-Q1' }];
    const keyed = [...hours.map((key) => ['hour', key]), ...Object.entries(others), ['day', 'no key']];
    await w.publish('times', ...keyed.map(([grain, partition]) => ({ partition, extra: { grain } })));
    await w.publish('keys', { partition: 'eu' });
    await Promise.all(['by-key', 'restarting', 'ignoring'].map((dag) => w.ran(dag, 1)));
    await w.publish('keys', { partition: 'eu' });
    await Promise.all([w.ran('by-key', 2), w.ran('restarting', 2), w.ran('by-day', 1), w.ran('by-month', 3)]);
    await w.tidegate.backfill('by-day', { from: '2025-03-08', to: '2025-03-09' });
    await w.ran('by-day', 2);
  },
  async backfills(w) {
    await w.ran('daily', 2);
    const range = { from: '2025-03-07', to: '2025-03-10', order: 'newest' };
    await w.tidegate.backfill('daily', { ...range, reprocess: 'completed', emit: false });
    const dates = { from_date: '2025-01-01T00:00:00Z', to_date: '2025-01-01T06:00:00Z' };
    await w.airflow('/backfills', { dag_id: 'windowed', ...dates, dag_run_conf: { why: 'audit' } });
    const begin = async (keys) => {
      const { id } = await w.tidegate.backfill('slow-keys', { keys, maxActiveRuns: 1 });
      await until('a question', async () => (await w.tidegate.questions('slow-keys')).length > 0);
      await w.tidegate.pauseBackfill('slow-keys', id);
      return id;
    };
    const id = await begin(['a', 'b']);
    await w.tidegate.resumeBackfill('slow-keys', id);
    await w.tidegate.cancelBackfill('slow-keys', id);
    await w.ran('slow-keys', 1);
    await until('no question', async () => (await w.tidegate.questions('slow-keys')).length === 0);
    await begin(['c', 'd']);
    await w.ran('daily', 4);
  },
  async reruns({ tidegate }) {
    await tidegate.trigger('rules', { id: 'first', logicalDate: '2025-01-01', wait: true });
    await tidegate.wait('rules', (await tidegate.rerun('rules', 'first', { failed: true })).id);
    await tidegate.wait('rules', (await tidegate.mark('rules', 'first', 'bad', 'success')).id);
    const marked = await tidegate.mark('rules', 'first', ['good', 'bad'], 'success', { result: { rows: 1 } });
    await tidegate.wait('rules', marked.id);
    await tidegate.trigger('rules', { id: 'dismissed', wait: true });
    await until('a failure to dismiss', async () => (await tidegate.dismiss('rules', 'dismissed')).dismissed > 0);
  },
  async graph({ tidegate }) {
    await tidegate.trigger('graph', { id: 'first', params: { items: [1, 2, 3] }, wait: true });
    await tidegate.wait('graph', (await tidegate.rerun('graph', 'first', { task: 'sum', latest: true })).id);
    await tidegate.resizePool('mutex', 2);
  },
  async kinds(w) {
    await w.temporal.workflow.start('listen', { workflowId: 'listener', taskQueue: 'unserved' });
    await w.tidegate.trigger('kinds', { id: 'first' });
    await Promise.all([serveForeignQueue(w.temporal), w.deferred('kinds', 'first', 'event', 'choice', 'form')]);
    await w.publish('bell', { extra: { rung: 1 } });
    await w.tidegate.answer('kinds', 'first', 'choice', ['eu'], { by: 'ann' });
    await w.tidegate.answer('kinds', 'first', 'form', { rows: 5 }, { by: 'ann' });
    await w.succeeded('kinds', 'first');
    await w.airflow('/dags/called/dagRuns', { dag_run_id: 'manual__2025-01-01T00:00:00', logical_date: null });
    await w.ran('called', 2);
  },
  async operators(w) {
    const ends = {
      marked: (id) => w.tidegate.mark('held', id, 'ask', 'success'),
      cancelled: (id) => w.tidegate.cancel('held', id),
      terminated: (id) => w.handle(`run:held:${id}`).terminate(),
      open: () => {},
    };
    for (const [id, end] of Object.entries(ends)) {
      await w.tidegate.trigger('held', { id });
      await w.deferred('held', id, 'ask');
      await end(id);
    }
    for (const id of ['dequeued', 'queued']) await w.tidegate.trigger('held', { id });
    await w.tidegate.cancel('held', 'dequeued');
    await w.tidegate.trigger('unheard', { id: 'open' });
    await w.dagHas('unheard', 'an alert', ({ alerts }) => alerts.length > 0);
    await w.turnOver('dag:unheard', 1);
    const dryRun = { dry_run: true };
    await w.airflow('/dags/held/dagRuns/marked/clear', dryRun, { 'idempotency-key': 'kept' });
  },
  async waits(w) {
    const begin = async (id) => {
      await w.tidegate.trigger('waiting', { id });
      await w.deferred('waiting', id, 'poll', 'event', 'time');
    };
    await begin('open');
    await begin('cancelled');
    await w.tidegate.cancel('waiting', 'cancelled');
    await w.tidegate.wait('waiting', 'cancelled');
    await w.turnOver(`sensor:corpus:shared@${w.version()}`);
  },
  async periods(w) {
    await Promise.all([w.ran('edited', 2), w.ran('once', 1), w.counted('renamed', 'pending', 3)]);
    await w.counted('narrowed', 'discarded', 3);
    const range = { from: '2025-01-01', to: '2025-01-02' };
    await w.tidegate.backfill('migrated', { ...range, markDone: true });
    await w.tidegate.resume('migrated');
    await w.ran('migrated', 1);
    await w.http('/api/v1/dags/migrated/backfills', { ...range, reprocess: 'completed' });
    await w.ran('migrated', 3);
  },
  /** A generation that an earlier release's client has started takes the new rules in mid-history. */
  async upgrade(w) {
    await w.counted('upgraded', 'pending', 3);
    const { state } = await w.handle('dag:upgraded').query('snapshot');
    await w.temporal.workflow.start('tidegateDag', {
      workflowId: 'dag:upgraded',
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
      taskQueue: 'tidegate',
      args: [{ rules: 1, state: { ...state, rules: 1 } }],
    });
    await w.tidegate.trigger('upgraded', { wait: true });
  },
  async resumption(w) {
    await w.tidegate.trigger('resumed', { id: 'first', wait: true });
    const { id } = await w.tidegate.rerun('resumed', 'first', { failed: true });
    await w.deferred('resumed', id, 'both[0]', 'both[1]');
    await w.tidegate.answer('resumed', id, 'both[0]', true, { by: 'ann' });
    await w.tidegate.answer('resumed', id, 'both[1]', false, { by: 'bo' });
    await w.tidegate.wait('resumed', id);
    await w.dagHas('resumed', 'a message that was given up', ({ problems }) => problems.count > 0);
  },
};

/**
 * A run waits for a version that no worker has, until that is rolled back.
 * @param {World} w
 */
async function deployAhead(w) {
  await w.deployAs('ahead', 'unbuilt');
  await w.tidegate.trigger('ahead', { id: 'waited' });
  await until('a task to wait for its code', async () => (await w.tidegate.why('ahead')).holds.length > 0);
  await w.deployAs('ahead', w.version());
  await w.tidegate.wait('ahead', 'waited');
}

/**
 * @param {World} w
 * @param {Act} remoteWork
 */
export async function play(w, remoteWork) {
  const act = async (scenarios) => {
    const failures = [];
    const attempt = ([name, scenario]) =>
      scenario(w).then(
        () => console.error(`  ${name}`),
        (error) => failures.push(`${name}: ${error.message}`),
      );
    await Promise.all(Object.entries(scenarios).map(attempt));
    if (failures.length > 0) throw new Error(failures.join('\n'));
  };
  await w.launch('earlier.js');
  await act({ ...withQuickClocks, ...goingStale });
  await outage(w);
  await w.launch('definitions.js');
  await act(afterTheEdit);
  await act({ ...runControl, ...failingChecks, ...onCall, ...remoteWork });
  await deployAhead(w);
  await longTrail(w);
  await w.turnOver('tidegate:board');
}
