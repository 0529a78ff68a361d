// The actions and the stored bytes of events and their runs.
import { costMeter } from '../cost.js';
import { batched, long, MORE, shared, single, unread } from '../dags/transitions.js';
import { timeToStart } from '../measure.js';
import { markdown } from '../table.js';
import { byType, figure, readActions, rise, sum } from './meter.js';

const BATCH = 500;
const EVENT = { extra: { path: 's3://lake/orders/2026-01-01/part-00000.parquet', rows: 12_345 } };

/** @param {import('@temporalio/client').Client} client */
async function bytesInPages({ workflow }) {
  let bytes = 0;
  for await (const { workflowId } of workflow.list({ query: "WorkflowType = 'tidegatePage'" }))
    bytes += (await workflow.getHandle(workflowId).describe()).historySize;
  return bytes;
}

/**
 * @param {import('../rig.js').Rig} rig
 * @param {import('../main.js').Options} options
 */
export async function eventCosts({ tidegate, metricsUrl }, { quick }) {
  const [samples, batches] = quick ? [1, 8] : [3, 40];
  const { client } = tidegate.temporal;
  const atRest = costMeter(client);
  const totals = async () => ({ ...(await readActions(metricsUrl())).default });
  async function measure(times, units, act) {
    await atRest(1, act);
    const [before, pagesBefore] = [await totals(), await bytesInPages(client)];
    const { Total } = await atRest(times, act);
    const open = ((await bytesInPages(client)) - pagesBefore) / times;
    const actions = rise(await totals(), before, times * units);
    return { actions, bytes: { open: open / units, closed: (Total.bytes - open) / units } };
  }
  const send = (input, tasks) => () => timeToStart(tasks, () => tidegate.publish(input, EVENT));
  async function sendBatches() {
    for (let sent = 0; sent < batches; sent++) await tidegate.publish(batched, Array(BATCH).fill(EVENT));
  }

  const one = await measure(samples, 1, send(single, 1));
  const further = ({ actions, bytes }) => ({
    actions: rise(actions, one.actions, MORE),
    bytes: rise(bytes, one.bytes, MORE),
  });
  const costs = {
    'One event, with no consumer': await measure(samples, 1, () => tidegate.publish(unread, EVENT)),
    'One event, and its run of one task': one,
    'Each further consumer of the event': further(await measure(samples, 1, send(shared, 1 + MORE))),
    'Each further task of the run': further(await measure(samples, 1, send(long, 1 + MORE))),
    [`Each event in batches of ${BATCH}, with a consumer`]: await measure(1, batches * BATCH, sendBatches),
  };
  const body = Object.entries(costs).map(([label, { actions, bytes }]) => [
    label,
    figure(sum(actions)),
    bytes.open ? figure(bytes.open) : '',
    figure(bytes.closed),
    byType(actions),
  ]);
  return markdown(['Work', 'Actions', 'Bytes in pages', 'Bytes in other workflows', 'By type'], body);
}
