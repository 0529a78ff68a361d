import { dag } from '../../src/index.js';

/** A one-task DAG that notes the ids of the events that each run took. `hold` runs before the task ends. */
export function recorder(id, options, inputs, hold = async (_ctx) => {}) {
  const runs = [];
  const definition = dag(id, options, (d) =>
    d.task('record', async (ctx) => {
      const ids = [];
      for (const input of inputs) for await (const event of ctx.triggering(input)) ids.push(event.id);
      runs.push(ids);
      await hold(ctx);
    }),
  );
  return { dag: definition, runs };
}
