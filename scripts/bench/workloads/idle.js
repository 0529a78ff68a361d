import { setTimeout as sleep } from 'node:timers/promises';
import { asset, dag, every } from '../../../dist/index.js';
import { dagWorkflowId } from '../../../dist/model/ids.js';
import { noteStart } from '../measure.js';

const input = asset('bench://idle');
const sleeper = dag(
  'idle',
  { schedule: every('1d', { start: new Date(Date.now() + 86_400_000) }), on: input, expect: [{ every: '1d' }] },
  (d) => d.task('start', noteStart),
);

/** @type {import('../main.js').Workload} */
export const idle = {
  name: 'idle',
  definitions: [sleeper],
  async run(rig, { quick }) {
    const handle = rig.tidegate.link.client.workflow.getHandle(dagWorkflowId(sleeper.id));
    const written = async () => (await handle.describe()).historyLength;
    await rig.timeEvent(input, [sleeper]);
    const before = await written();
    for (let second = 0; second < (quick ? 3 : 30); second++) {
      await sleep(1000);
      await rig.tidegate.why(sleeper);
    }
    return [{ label: 'History of an idle scheduled DAG', unit: 'events', value: (await written()) - before, limit: 0 }];
  },
};
