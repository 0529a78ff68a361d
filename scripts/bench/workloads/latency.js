import { asset, dag } from '../../../dist/index.js';
import { interleave, median, noteStart, percentile } from '../measure.js';

const input = asset('bench://latency');
const dags = [dag('latency', { on: input }, (d) => d.task('start', noteStart))];

/** @type {import('../main.js').Workload} */
export const latency = {
  name: 'latency',
  definitions: dags,
  async run(rig, { quick }) {
    const plan = { warmUp: quick ? 2 : 30, samples: quick ? 5 : 200, rest: 100 };
    const [ours, bare] = await interleave(plan, [() => rig.timeEvent(input, dags), () => rig.timeBare(1)]);
    return [
      { label: 'Event to task start, median', unit: 'ms', value: median(ours), bare: median(bare), target: 3.5 },
      { label: 'Event to task start, p95', unit: 'ms', value: percentile(ours, 0.95), bare: percentile(bare, 0.95) },
    ];
  },
};
