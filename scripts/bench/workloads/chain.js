import { dags, input, LENGTH, uri } from '../dags/chain.js';
import { interleave, median } from '../measure.js';

/** @type {import('../main.js').Workload} */
export const chain = {
  name: 'chain',
  definitions: 'chain',
  async run(rig, { quick }) {
    const plan = { warmUp: quick ? 1 : 3, samples: quick ? 1 : 15, rest: 300 };
    const [times] = await interleave(plan, [() => rig.timeEvent(input, dags)]);
    return [
      { label: `Chain of ${LENGTH} DAGs`, unit: 'ms', value: median(times), versus: { figure: 'time', factor: 3.5 } },
    ];
  },
  prefect: true,
  airflow: {
    twins: dags.map(({ id }, index) => ({ id, on: uri(index), outlets: [uri(index + 1)] })),
    async run(rig, { quick }) {
      const plans = { default: { warmUp: 0, samples: 3 }, tuned: { warmUp: 1, samples: 5 } };
      return {
        time: median(await rig.timeEvents(quick ? { warmUp: 0, samples: 1 } : plans[rig.setup], uri(0), LENGTH)),
      };
    },
  },
};
