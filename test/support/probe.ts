import { dag } from '../../src/index.js';

/** A one-task DAG that notes what each run was told. `work` runs before the task ends, and may add to the note. */
export function probe(id, options, { reads = [], outlets = [], work = async (_ctx, _note) => {} } = {}) {
  const runs = [];
  const definition = dag(id, options, (d) =>
    d.task('probe', { outlets }, async (ctx) => {
      const events = [];
      for (const input of reads) for await (const event of ctx.triggering(input)) events.push(event.id);
      const { runId, interval, ds, partition, params, missing, late, changed } = ctx;
      const logicalDate = ctx.logicalDate?.toISOString() ?? null;
      const note = { runId, events, logicalDate, interval, ds, partition, params, missing, late, changed };
      runs.push(note);
      await work(ctx, note);
    }),
  );
  return { id, dag: definition, runs, seen: (field) => runs.map((run) => run[field]) };
}

/** Holds a task until `opened` resolves or the task is told to stop. */
export function heldUntil(opened, { signal }) {
  return Promise.race([opened, new Promise((resolve) => signal.addEventListener('abort', resolve))]);
}
