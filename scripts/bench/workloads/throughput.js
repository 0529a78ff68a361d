import { randomUUID } from 'node:crypto';
import { consumer, input, URI } from '../dags/throughput.js';
import { interleave, median, until } from '../measure.js';
import { tally } from '../reports.js';
import { serve } from '../serve.js';

const CALLERS = 8;
const BATCH = 500;

const event = { extra: { rows: 12 } };

/**
 * The most that separate clients can get: they signal a workflow that no worker serves, so nothing else runs.
 * @param {import('../../../dist/client/index.js').Tidegate[]} clients
 * @param {number} times
 */
async function bareRate(clients, times) {
  const workflowId = randomUUID();
  const handle = await clients[0].temporal.client.workflow.start('unserved', { workflowId, taskQueue: 'unserved' });
  const from = performance.now();
  await Promise.all(
    clients.map(async ({ temporal }) => {
      for (let call = 0; call < times; call++) await temporal.signal(workflowId, 'publish', event);
    }),
  );
  const seconds = (performance.now() - from) / 1000;
  await handle.terminate();
  return (clients.length * times) / seconds;
}

/** @type {import('../main.js').Workload} */
export const throughput = {
  name: 'throughput',
  definitions: 'throughput',
  async run(rig, { quick }) {
    const [calls, batches] = quick ? [25, 4] : [125, 40];
    const taken = tally('taken');
    let published = 0;

    /** Events a second, when each of `callers` publishes `events` this many `times`, one call after another. */
    async function rate(callers, times, events) {
      const count = callers.length * times * [events].flat().length;
      published += count;
      const from = performance.now();
      await Promise.all(
        callers.map(async (client) => {
          for (let call = 0; call < times; call++) await client.publish(input, events);
        }),
      );
      await until('the log has numbered every event', async () => {
        const [newest] = await rig.tidegate.events(input, { limit: 1 });
        return newest?.seq === published;
      });
      const seconds = (performance.now() - from) / 1000;
      await until('every event has run', async () => taken() === published);
      await rig.idle([consumer]);
      return count / seconds;
    }

    const clients = await Promise.all(Array.from({ length: CALLERS }, rig.connect));
    const server = await serve(rig.address);
    const poster = { publish: ({ name }, { extra }) => server.post(name, JSON.stringify(extra)) };
    const plan = { warmUp: quick ? 0 : 1, samples: quick ? 1 : 5, rest: 500 };
    const [posted, shared, separate, bare, batched] = await interleave(plan, [
      () => rate(Array(CALLERS).fill(poster), calls, event),
      () => rate(Array(CALLERS).fill(rig.tidegate), calls, event),
      () => rate(clients, calls, event),
      () => bareRate(clients, calls),
      () => rate([rig.tidegate], batches, Array(BATCH).fill(event)),
    ]).finally(() => Promise.all([server.stop(), ...clients.map((client) => client.close())]));
    const row = (label, rates, factor) => ({
      label,
      unit: 'events/s',
      value: median(rates),
      versus: { figure: 'rate', factor },
    });
    return [
      row(`One event a call, ${CALLERS} callers of the webhook`, posted, 4),
      row(`One event a call, ${CALLERS} callers sharing a client`, shared, 4),
      { ...row(`One event a call, ${CALLERS} separate clients`, separate, 4), bare: median(bare), target: 0.6 },
      row(`Batches of ${BATCH}, one caller (Airflow: one event a call)`, batched, 120),
    ];
  },
  airflow: {
    twins: [{ id: consumer.id, on: URI, maxActiveRuns: 1 }],
    async run(rig, { quick }) {
      async function rate(calls) {
        const from = performance.now();
        await Promise.all(
          Array.from({ length: CALLERS }, async () => {
            for (let call = 0; call < calls; call++) await rig.publish(URI, event.extra);
          }),
        );
        const seconds = (performance.now() - from) / 1000;
        await rig.idle();
        return (CALLERS * calls) / seconds;
      }
      await rate(10);
      const [rates] = await interleave({ warmUp: 0, samples: quick ? 1 : 3, rest: 100 }, [() => rate(quick ? 25 : 50)]);
      // Airflow leaves the last events of a burst for the next event's run.
      await rig.publish(URI);
      await rig.idle();
      return { rate: median(rates) };
    },
  },
};
