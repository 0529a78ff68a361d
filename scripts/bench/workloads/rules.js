import { asset, dag, every } from '../../../dist/index.js';
import { interleave, median, noteStart, timeToStart } from '../measure.js';

const input = asset('bench://rules');
const ruled = dag(
  'rules',
  {
    on: input.where({ rows: { gt: 0 } }).maxAge('1h'),
    schedule: every('1d', { start: new Date(Date.now() + 86_400_000) }),
    rateLimit: { runs: 100, per: '1s' },
    deadlines: [{ from: 'queued', after: '1h' }],
    expect: [{ every: '1d' }],
  },
  (d) => d.task('start', noteStart),
);

/** @type {import('../main.js').Workload} */
export const rules = {
  name: 'rules',
  definitions: [ruled],
  async run(rig, { quick }) {
    async function timeEvent() {
      const elapsed = await timeToStart(1, () => rig.tidegate.publish(input, { extra: { rows: 12 } }));
      await rig.idle([ruled]);
      return elapsed;
    }
    const plan = { warmUp: quick ? 2 : 20, samples: quick ? 5 : 80, rest: 100 };
    const [ours, bare] = (await interleave(plan, [timeEvent, () => rig.timeBare(1)])).map(median);
    return [{ label: 'Event to task start, with a filter and time rules', unit: 'ms', value: ours, bare, target: 3.5 }];
  },
};
