import { asset, dag } from '../../../dist/index.js';
import { interleave, median, noteStart } from '../measure.js';

const LENGTH = 10;

const link = (index) => asset(`bench://chain/${index}`);
const dags = Array.from({ length: LENGTH }, (_, index) =>
  dag(`chain-${index}`, { on: link(index) }, (d) => d.task('start', { outlets: [link(index + 1)] }, noteStart)),
);

/** @type {import('../main.js').Workload} */
export const chain = {
  name: 'chain',
  definitions: dags,
  async run(rig, { quick }) {
    const plan = { warmUp: quick ? 1 : 3, samples: quick ? 1 : 15, rest: 300 };
    const [times] = await interleave(plan, [() => rig.timeEvent(link(0), dags)]);
    return [{ label: `Chain of ${LENGTH} DAGs`, unit: 'ms', value: median(times) }];
  },
};
