import { dags, input, URI } from '../dags/latency.js';
import { interleave, median, percentile } from '../measure.js';

const FIGURES = { median, p95: (times) => percentile(times, 0.95) };

/** @type {import('../main.js').Workload} */
export const latency = {
  name: 'latency',
  definitions: 'latency',
  async run(rig, { quick }) {
    const plan = { warmUp: quick ? 2 : 30, samples: quick ? 5 : 200, rest: 100 };
    const [ours, bare] = await interleave(plan, [() => rig.timeEvent(input, dags), () => rig.timeBare(1)]);
    return Object.entries(FIGURES).map(([figure, of]) => ({
      label: `Event to task start, ${figure}`,
      unit: 'ms',
      value: of(ours),
      bare: of(bare),
      target: figure === 'median' ? 2.7 : 3,
      versus: { figure, factor: 4 },
    }));
  },
  prefect: true,
  airflow: {
    twins: [{ id: 'latency', on: URI }],
    async run(rig, { quick }) {
      const plans = { default: { warmUp: 2, samples: 20 }, tuned: { warmUp: 5, samples: 40 } };
      const times = await rig.timeEvents(quick ? { warmUp: 1, samples: 3 } : plans[rig.setup], URI, 1);
      return { median: FIGURES.median(times), p95: FIGURES.p95(times) };
    },
  },
};
