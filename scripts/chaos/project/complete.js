// All the definitions.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { any, asset, dag, pool } from 'tidegate';
import { airflow } from 'tidegate/watchers';
import { HARMS } from './harms.js';
import {
  assets,
  description,
  EVERY_TASK,
  folder,
  joining,
  mutex,
  others,
  pair,
  recording,
  shape,
  worker,
  writeDown,
} from './parts.js';

const checked = asset('chaos://data/checked', { name: 'checked', checks: { not_empty: { rows: { gt: 0 } } } });
const watch = airflow({ connection: 'events', interval: '1s' });
const mirrored = asset('chaos://data/mirrored', { name: 'mirrored', watch });
const lease = pool('lease', { slots: 1 });

function isFirstBody(id, run) {
  const mark = join(folder, `begun-${id}-${run}`);
  const isFirst = !existsSync(mark);
  appendFileSync(mark, '');
  return isFirst;
}

/** Only the first body of a run does the harm, so the run can succeed. */
function unruly([harm, { act, options }]) {
  const id = `unruly-${harm}`;
  return dag(id, { description }, (d) =>
    d.task('misbehave', { ...EVERY_TASK, ...options }, async (ctx) => {
      const isFirst = isFirstBody(id, ctx.runId);
      writeDown('bodies', { dag: id, run: ctx.runId });
      if (isFirst) await act(ctx.runId.endsWith('last'));
    }),
  );
}

/** Each body keeps noting that it is alive, and ignores its signal. The first goes on for 20 seconds, unless it is killed. */
function lingering(id, options) {
  return dag(id, { description }, (d) =>
    d.task('linger', { ...EVERY_TASK, ...options }, async ({ runId: run }) => {
      const from = Date.now();
      const end = from + (isFirstBody(id, run) ? 20_000 : 300);
      for (let isOver = false; !isOver; await sleep(50)) {
        isOver = Date.now() > end;
        writeDown('pulses', { dag: id, run, worker, pid: process.pid, from, to: Date.now(), isOver });
      }
    }),
  );
}

const every = [
  ...(shape.everyName?.map((id) => joining(id)) ?? [joining(shape.names.at(-1), { formerly: shape.names.at(-2) })]),
  ...others,
  dag('guarded', { on: checked, maxActiveRuns: 1, description }, (d) =>
    d.python('record', 'jobs:record', { ...EVERY_TASK, pool: pair }),
  ),
  recording('audit', { on: any(checked.unchecked(), mirrored), maxActiveRuns: 1 }, [checked, mirrored]),
  dag('remote', { description }, (d) =>
    d.airflow('delegate', { ...EVERY_TASK, connection: 'runs', dag: 'legacy', conf: (ctx) => ({ run: ctx.runId }) }),
  ),
  ...Object.entries(HARMS).map(unruly),
  dag('unruly-python', { description }, (d) => d.python('misbehave', 'jobs:crash', EVERY_TASK)),
  lingering('tenant', { pool: lease, heartbeatTimeout: '10s' }),
  lingering('victim'),
];

export const dags = every.filter(({ id }) => id !== shape.retired);
// These stay while a DAG is retired.
export const declared = [...assets, checked, mirrored, mutex, pair];
