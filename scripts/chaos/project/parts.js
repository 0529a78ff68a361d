import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { all, any, asset, dag, pool } from 'tidegate';
import { directory, source } from 'tidegate/watchers';

// The part of the definitions that release 1 can run too. Each task notes what it saw in a file, which is all that the checker trusts.

export const folder = process.env.CHAOS_FOLDER;
export const worker = Number(process.env.CHAOS_WORKER);
/** @type {import('../cluster/deploys.js').Shape} */
export const shape = JSON.parse(process.env.CHAOS_SHAPE);
export const description = `edit ${shape.edit}`;

/** Follows a file that a producer appends to. It has no memory of its own, so a new owner repeats a batch. */
const spool = source({
  name: 'spool',
  async *read({ cursor = 0, signal }) {
    const path = join(folder, 'spool.txt');
    for (let offset = cursor; ; await sleep(500, undefined, { signal })) {
      const lines = (existsSync(path) ? readFileSync(path, 'utf8') : '').split('\n').slice(offset, -1);
      offset += lines.length;
      yield { messages: lines.map((id) => ({ id })), cursor: offset };
    }
  },
});

const [left, right, hours, sites, middle, end] = ['left', 'right', 'hours', 'sites', 'middle', 'end'].map((name) =>
  asset(`chaos://data/${name}`, { name }),
);
const inbox = directory(join(folder, 'inbox'), { quiet: 100, interval: '1s' });
const watch = [spool.map(({ id }) => ({ id })), inbox.map(({ name }) => ({ id: name }))];
const watched = asset('chaos://data/watched', { name: 'watched', watch });
export const assets = [left, right, hours, sites, middle, end, watched];
export const [mutex, pair] = [pool('mutex', { slots: 1 }), pool('pair', { slots: 2 })];

export function writeDown(kind, entry) {
  appendFileSync(join(folder, `${kind}-${process.pid}.jsonl`), `${JSON.stringify(entry)}\n`);
}

export const EVERY_TASK = {
  // Faults come far more often here than the few lost attempts that a task gets for free allow for.
  retries: 20,
  retryDelay: 100,
  heartbeatTimeout: '5s',
  onRetry: ({ dag, run, attempt, error }) => writeDown('failures', { dag, run, attempt, error }),
};

export function recording(id, options, inputs, taskOptions = {}) {
  return dag(id, { ...options, description }, (d) =>
    d.task('record', { ...EVERY_TASK, ...taskOptions }, async (ctx) => {
      const [from, saw] = [Date.now(), {}];
      for (const input of inputs)
        saw[input.name] = (await ctx.triggering(input).toArray()).map((event) => event.extra.name ?? event.id);
      // Long enough for a fault to strike it, and for two tasks to meet if a pool let them.
      await sleep(150);
      const { runId: run, attempt, partition } = ctx;
      writeDown('seen', { dag: id, run, attempt, partition, worker, saw, from, to: Date.now() });
      for (const outlet of taskOptions.outlets ?? []) ctx.emit(outlet, { extra: { name: run } });
    }),
  );
}

export function joining(id, options = {}) {
  return recording(id, { on: all(left, right), maxActiveRuns: 2, ...options }, [left, right], { pool: mutex });
}

export const others = [
  recording('keyed', { on: all(hours, sites), partition: 'key', onLate: 'restart', maxActiveRuns: 3 }, [hours, sites], {
    pool: pair,
  }),
  recording('odd', { on: left.where({ odd: true }), debounce: { quiet: '1s', maxWait: '3s' }, maxActiveRuns: 1 }, [
    left,
  ]),
  recording('first', { on: watched, maxActiveRuns: 1 }, [watched], { outlets: [middle], pool: mutex }),
  recording('second', { on: middle, maxActiveRuns: 1 }, [middle], { outlets: [end] }),
  recording('third', { on: any(end, right), maxActiveRuns: 1 }, [end, right]),
];
