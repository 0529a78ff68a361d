import { once } from 'node:events';
import { dags, FIRST, logs, STEP } from '../dags/history.js';
import { interleave, median } from '../measure.js';
import { reports } from '../reports.js';
import { table } from '../table.js';

const BATCH = 500;

/** @type {import('../main.js').Workload} */
export const history = {
  name: 'history',
  definitions: 'history',
  async run({ tidegate, idle }, { quick }) {
    const lengths = quick ? [2000, 20_000] : [20_000, 200_000];
    for (const [index, log] of logs.entries()) {
      for (let sent = 0; sent < lengths[index]; sent += BATCH) {
        const events = Array.from({ length: BATCH }, (_, n) => ({
          at: new Date(FIRST + (sent + n) * STEP).toISOString(),
        }));
        await tidegate.publish(log, events);
      }
    }
    const timers = dags.map((dag) => async () => {
      const read = once(reports, 'history read', { signal: AbortSignal.timeout(120_000) });
      const [[{ count }]] = await Promise.all([read, tidegate.trigger(dag)]);
      await idle([dag]);
      return count;
    });
    const [bare, value] = (await interleave({ warmUp: 2, samples: quick ? 5 : 21, rest: 50 }, timers)).map(median);
    const [short, long] = lengths.map((length) => `${length.toLocaleString('en-US')} events`);
    return table(
      [{ label: `\`history.between\` on an old hour of ${long}`, unit: 'ms', value, bare, target: 2 }],
      short,
    );
  },
};
