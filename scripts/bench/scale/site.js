import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { BenchError } from '../errors.js';
import { until } from '../measure.js';
import { cpuSeconds, familyOf, megabytes } from '../processes.js';
import { reports, tally } from '../reports.js';
import { definitionsFile } from '../rig.js';
import { openSite, ROOT } from '../site.js';

const PATIENCE_MS = 600_000;
const WEIGH_EVERY_MS = 1000;

/** @typedef {Awaited<ReturnType<typeof openScaleSite>>} Site */

/**
 * How many DAGs a small and a large site have. `BENCH_SCALE` sets the large one.
 * @param {boolean} quick
 */
export function sizesOf(quick) {
  const large = Number(process.env.BENCH_SCALE ?? (quick ? 100 : 1000));
  if (!Number.isInteger(large) || large < 10)
    throw new BenchError(`BENCH_SCALE is "${process.env.BENCH_SCALE}". Give a number of DAGs, 10 or more.`);
  return [Math.round(large / 10), large];
}

/**
 * A site for `count` DAGs that are not deployed yet.
 * @param {number} count
 * @param {string} [root] The built Tidegate to use.
 */
export async function openScaleSite(count, root = ROOT) {
  const env = { BENCH_DAGS: String(count) };
  Object.assign(process.env, env);
  const loader = root === ROOT ? 'dist/code/definitions.js' : 'dist/workers/definitions.js';
  const { loadDefinitions } = await import(pathToFileURL(join(root, loader)).href);
  const { project } = await loadDefinitions(definitionsFile('scale'), { project: 'scale' });
  const { tidegate, address, connect, pids, run, deployByCommand, close } = await openSite('scale', { root, env });

  const topic = `read by one of ${count}`;
  const read = tally(topic);
  const next = (name) => once(reports, name, { signal: AbortSignal.timeout(PATIENCE_MS) });
  let [sent, peak] = [0, 0];
  const weighing = setInterval(() => {
    peak = Math.max(peak, megabytes(familyOf(pids.worker)));
  }, WEIGH_EVERY_MS);

  return {
    count,
    tidegate,
    /** Deploys from a new client, which knows nothing yet. */
    async deploy() {
      const client = await connect();
      await client.deploy(project.spec).finally(() => client.close());
    },
    deployByCommand,
    run,
    /** Until the worker has run the first workflow task of each. It takes them in order, and the logs come last. */
    async allBegun() {
      const connection = await Connection.connect({ address });
      const { workflow } = new Client({ connection });
      for (const { log } of project.spec.logs.slice(-16).reverse()) {
        const hasBegun = async () => (await workflow.getHandle(log).describe()).historyLength > 3;
        await until('the worker has set up every log', hasBegun, 200);
      }
      await connection.close();
    },
    /** Until every workflow has reported to the overview, and no run is open. */
    settled: () =>
      until('every DAG is idle', async () => {
        await sleep(1500);
        return (await tidegate.overview()).nodes.every(({ glance }) => glance !== null && glance.state !== 'running');
      }),
    publish(index, events = [{}]) {
      sent += events.length;
      return tidegate.publish(`bench://scale/${index}`, events);
    },
    nextStart: () => next('start').then(([{ at }]) => at),
    /** Until tasks have read every event that was published. */
    async allRead() {
      while (read() < sent) await next(topic);
      if (read() > sent) throw new Error(`Tasks read ${read()} events, but ${sent} were published.`);
    },
    cpuSeconds: () => ({ worker: cpuSeconds(familyOf(pids.worker)), server: cpuSeconds(familyOf(pids.server)) }),
    megabytes: () => ({ own: megabytes([{ pid: pids.worker }]), all: megabytes(familyOf(pids.worker)) }),
    peakMegabytes: () => peak,
    close() {
      clearInterval(weighing);
      return close();
    },
  };
}
