import { asset, dag } from '../../../dist/index.js';
import { interleave, median, until } from '../measure.js';

const CALLERS = 8;
const BATCH = 500;

const input = asset('bench://throughput');
let taken = 0;
const consumer = dag('throughput', { on: input, maxActiveRuns: 1 }, (d) =>
  d.task('count', (ctx) => {
    taken += ctx.triggering(input).count;
  }),
);

/** @type {import('../main.js').Workload} */
export const throughput = {
  name: 'throughput',
  definitions: [consumer],
  async run(rig, { quick }) {
    const [calls, batches] = quick ? [25, 4] : [125, 40];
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
      await until('every event has run', async () => taken === published);
      await rig.idle([consumer]);
      return count / seconds;
    }

    const event = { extra: { rows: 12 } };
    const clients = await Promise.all(Array.from({ length: CALLERS }, rig.connect));
    const [shared, separate, batched] = await interleave({ warmUp: quick ? 0 : 1, samples: quick ? 1 : 3, rest: 500 }, [
      () => rate(Array(CALLERS).fill(rig.tidegate), calls, event),
      () => rate(clients, calls, event),
      () => rate([rig.tidegate], batches, Array(BATCH).fill(event)),
    ]).finally(() => Promise.all(clients.map((client) => client.close())));
    return [
      { label: `One event a call, ${CALLERS} callers sharing a client`, unit: 'events/s', value: median(shared) },
      { label: `One event a call, ${CALLERS} separate clients`, unit: 'events/s', value: median(separate) },
      { label: `Batches of ${BATCH}, one caller`, unit: 'events/s', value: median(batched) },
    ];
  },
};
