import { startEventTable } from '../../airflow/stand-in-events.js';
import { standInWithRuns } from '../../airflow/stand-in-runs.js';

const MIRRORED = 'chaos://data/mirrored';
/** Long enough for a fault to strike the worker that waits. */
const RUN_TAKES = 8000;

/** Stand-ins for Airflow, whose connections it puts in the environment. */
export async function openAirflow() {
  const [table, runner] = await Promise.all([
    startEventTable('v2', { uris: [MIRRORED] }),
    standInWithRuns('v2', { legacy: {} }),
  ]);
  Object.assign(process.env, { TIDEGATE_CONN_EVENTS: table.login, TIDEGATE_CONN_RUNS: runner.login });
  const seenAt = new Map();
  const ending = setInterval(() => {
    for (const run of runner.active('legacy')) {
      if (!seenAt.has(run)) seenAt.set(run, Date.now());
      if (Date.now() - seenAt.get(run) > RUN_TAKES) runner.end(run, 'success');
    }
  }, 500);
  return {
    addEvent: (name) => table.add(MIRRORED, { extra: { name } }),
    /** @returns {import('../check.js').RemoteRun[]} */
    runs: () => runner.runs.map(({ conf, starts }) => ({ run: conf.run, starts })),
    async close() {
      clearInterval(ending);
      await Promise.all([table.stop(), runner.stop()]);
    },
  };
}
