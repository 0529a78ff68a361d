import { setTimeout as sleep } from 'node:timers/promises';
import * as chain from '../dags/chain.js';
import * as fanOut from '../dags/fan-out.js';
import * as latency from '../dags/latency.js';
import * as taskChain from '../dags/task-chain.js';
import * as throughput from '../dags/throughput.js';
import { firstRelease } from '../first-release.js';
import { interleave, median, until } from '../measure.js';
import { familyOf, megabytes } from '../processes.js';
import { tally } from '../reports.js';
import { countDeliveries, idle, timeEvent } from '../rig.js';
import { openSite, ROOT } from '../site.js';
import { table } from '../table.js';

const MOST_MEMORY = 1.6;
/** A task process ends when it has been idle for 30 seconds. */
const REST_MS = 40_000;

const TIMED = [
  { label: 'Event to task start', of: latency, target: 1.1, warmUp: 30, samples: 200, rest: 100 },
  { label: 'Chain of 50 tasks', of: taskChain, target: 1.2, warmUp: 3, samples: 15, rest: 300 },
  { label: 'Chain of 10 DAGs', of: chain, target: 0.833, warmUp: 3, samples: 15, rest: 300 },
  { label: 'One event to 100 DAGs', of: fanOut, target: 1.2, warmUp: 1, samples: 5, rest: 1000 },
];

/**
 * @param {{ pids: { worker: number } }[]} sites
 * @param {string} when
 */
function memoryRows(sites, when) {
  return ['RSS', 'PSS'].map((kind) => {
    const [value, bare] = sites.map(({ pids }) => megabytes(familyOf(pids.worker), kind));
    return { label: `Idle worker ${when}, ${kind}`, unit: 'MB', value, bare, target: MOST_MEMORY };
  });
}

/**
 * Events a second in batches of 500, until the log has numbered them all.
 * @param {{ tidegate: import('../../../dist/client/index.js').Tidegate }[]} sites
 * @param {boolean} quick
 */
async function batchRow(sites, quick) {
  const [batches, events] = [quick ? 4 : 40, Array(500).fill({ extra: { rows: 12 } })];
  const count = batches * events.length;
  const taken = tally('taken');
  async function rate({ tidegate }) {
    const [before, from] = [taken(), performance.now()];
    for (let sent = 0; sent < batches; sent++) await tidegate.publish(throughput.URI, events);
    const seconds = (performance.now() - from) / 1000;
    await until('every event has run', async () => taken() === before + count);
    await idle(tidegate, [throughput.consumer.id]);
    return count / seconds;
  }
  const plan = { warmUp: quick ? 0 : 1, samples: quick ? 1 : 5, rest: 500 };
  const rates = await interleave(
    plan,
    sites.map((site) => () => rate(site)),
  );
  const [value, bare] = rates.map(median);
  return { label: 'Batches of 500', unit: 'events/s', value, bare, target: 1.5 };
}

/** @type {import('../main.js').Workload} */
export const release = {
  name: 'release',
  needsLinux: true,
  async run(_rig, { quick }) {
    const sites = [];
    for (const root of [ROOT, await firstRelease()]) sites.push(await openSite('release', { root }));
    await Promise.all(sites.map((site) => site.deployByCommand()));
    const pause = () => sleep(quick ? 2000 : REST_MS);
    await pause();
    const fresh = memoryRows(sites, 'before any task');

    const rows = [];
    for (const { label, of, target, ...plan } of TIMED) {
      const { input, dags } = of;
      const tasks = dags.flatMap(({ spec }) => spec.tasks).length;
      // By name, since each side's client knows only its own kind of asset and DAG.
      const ids = dags.map(({ id }) => id);
      const timers = sites.map((site) => () => timeEvent(site.tidegate, input.spec.uri, ids, tasks));
      const times = await interleave(quick ? { ...plan, warmUp: 1, samples: 1 } : plan, timers);
      const [value, bare] = times.map(median);
      rows.push({ label, unit: 'ms', value, bare, target });
    }
    await pause();
    rows.push(...fresh, ...memoryRows(sites, 'after the bursts'));
    // After the memory is read, which the remembered ids of so many events would raise.
    rows.push(await batchRow(sites, quick));

    for (const site of sites) {
      countDeliveries(await site.tidegate.status());
      await site.close();
    }
    return table(rows, 'Release 1');
  },
};
