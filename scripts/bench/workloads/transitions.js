import { costMeter, PARTS, perUnit } from '../cost.js';
import { batched, early, join, late, long, MORE, shared, single, unread } from '../dags/transitions.js';
import { timeToStart } from '../measure.js';
import { markdown, table } from '../table.js';

const BATCH = 500;

/** @param {import('../cost.js').Cost} cost */
function cells(cost) {
  const figure = (n) =>
    n.toLocaleString('en-US', n < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 1 });
  const cell = ({ transitions, events }) => (transitions || events ? `${figure(transitions)} (${figure(events)})` : '');
  return [...PARTS.map((part) => cell(cost[part])), `${figure(cost.Total.bytes / 1024)} KB`];
}

/** @type {import('../main.js').Workload} */
export const transitions = {
  name: 'transitions',
  definitions: 'transitions',
  async run(rig, { quick }) {
    const [samples, batches] = quick ? [1, 4] : [3, 40];
    const measure = costMeter(rig.tidegate.temporal.client);
    const send = (input, tasks) => () => timeToStart(tasks, () => rig.tidegate.publish(input));
    const event = {
      unread: () => rig.tidegate.publish(unread),
      early: () => rig.tidegate.publish(early),
      single: send(single, 1),
      shared: send(shared, 1 + MORE),
      long: send(long, 1 + MORE),
    };
    async function sendBatches(count) {
      for (let sent = 0; sent < count; sent++)
        await rig.tidegate.publish(batched, Array(BATCH).fill({ extra: { rows: 12 } }));
    }
    for (const warmUp of Object.values(event)) await warmUp();
    await sendBatches(1);
    // The client and the worker use updates only once a worker has answered them.
    await measure(2, event.single);

    const one = await measure(samples, event.single);
    const further = (cost) => perUnit(cost, MORE, one);
    const costs = {
      'A bare workflow with one activity': await measure(samples, () => rig.timeBare(1)),
      'One event, with no consumer': await measure(samples, event.unread),
      'One event, whose consumer goes on waiting': await measure(samples, event.early),
      'One event, and its run of one task': one,
      'Each further consumer of the event': further(await measure(samples, event.shared)),
      'Each further task of the run': further(await measure(samples, event.long)),
      [`Each event in batches of ${BATCH}, with a consumer`]: perUnit(
        await measure(1, () => sendBatches(batches)),
        batches * BATCH,
      ),
    };
    await rig.timeEvent(late, [join]);
    const body = Object.entries(costs).map(([label, cost]) => [label, ...cells(cost)]);
    const total = { label: 'One event, and its run', unit: 'transitions', value: one.Total.transitions, limit: 21 };
    return `${markdown(['State transitions (history events)', ...PARTS, 'History'], body)}\n\n${table([total])}`;
  },
};
