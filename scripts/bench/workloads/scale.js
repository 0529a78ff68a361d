import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { interleave, median, until } from '../measure.js';
import { now } from '../report.js';
import { openScaleSite, sizesOf } from '../scale/site.js';
import { markdown } from '../table.js';

/** @typedef {import('../scale/site.js').Site} Site */

const BATCH = Array(500).fill({ extra: { rows: 12 } });

/** @param {() => Promise<unknown>} work */
async function seconds(work) {
  const from = now();
  await work();
  return (now() - from) / 1000;
}

/** @param {() => Promise<unknown>} work */
async function medianSeconds(work) {
  return median((await interleave({ warmUp: 0, samples: 3, rest: 200 }, [() => seconds(work)]))[0]);
}

/** @param {Site} site */
async function operate(site) {
  const deploy = await seconds(site.deploy);
  await site.settled();
  const [redeploy, command] = [await medianSeconds(site.deploy), await medianSeconds(site.deployByCommand)];
  const overview = await medianSeconds(() => site.tidegate.overview());
  const before = site.cpuSeconds();
  const everyDag = await seconds(async () => {
    await pMap(Array(site.count).keys(), (index) => site.publish(index), { concurrency: 8 });
    await site.allRead();
  });
  await site.settled();
  const runCpu = (1000 * (site.cpuSeconds().worker - before.worker)) / site.count;
  return { deploy, redeploy, command, overview, everyDag, runCpu };
}

/**
 * Each sample wakes another DAG.
 * @param {Site} site
 */
function timing(site) {
  let index = 0;
  return async () => {
    index = (index + 37) % site.count;
    const from = now();
    const [startedAt] = await Promise.all([site.nextStart(), site.publish(index)]);
    await site.allRead();
    await until('the run has ended', async () => (await site.tidegate.why(`scale-${index}`)).active.length === 0);
    return startedAt - from;
  };
}

/**
 * @param {Site[]} sites
 * @param {number} span In seconds.
 */
async function idleCores(sites, span) {
  await sleep(span * 500);
  const before = sites.map((site) => site.cpuSeconds());
  await sleep(span * 1000);
  return sites.map((site, index) => {
    const after = site.cpuSeconds();
    return {
      worker: (after.worker - before[index].worker) / span,
      server: (after.server - before[index].server) / span,
    };
  });
}

/**
 * @param {Site} site
 * @param {number} batches
 */
function stream(site, batches) {
  return () =>
    seconds(async () => {
      for (let sent = 0; sent < batches; sent++) await site.publish(0, BATCH);
      await site.allRead();
    });
}

/** @type {import('../main.js').Workload} */
export const scale = {
  name: 'scale',
  needsLinux: true,
  async run(_rig, { quick }) {
    const counts = sizesOf(quick);
    const [sites, figures] = [[], []];
    for (const count of counts) {
      sites.push(await openScaleSite(count));
      figures.push(await operate(sites.at(-1)));
    }
    const plan = { warmUp: quick ? 2 : 30, samples: quick ? 5 : 100, rest: 100 };
    const latency = (await interleave(plan, sites.map(timing))).map(median);
    const idle = await idleCores(sites, quick ? 4 : 60);
    const memory = sites.map((site) => site.peakMegabytes());
    const batches = quick ? [2, 20] : [20, 200];
    const rounds = { warmUp: 0, samples: quick ? 1 : 3, rest: 1000 };
    const streams = await interleave(
      rounds,
      batches.map((each) => stream(sites[1], each)),
    );
    for (const site of sites) await site.close();

    const of = (name) => figures.map((each) => each[name]);
    const cores = (name) => idle.map((each) => each[name]);
    const events = batches.map((each) => (each * BATCH.length).toLocaleString('en-US'));
    const share = figures.map(({ deploy, redeploy }) => (100 * redeploy) / deploy);
    return markdown(
      ['Workload', ...counts.map((count) => `${count.toLocaleString('en-US')} DAGs`), 'Ratio', 'Target'],
      [
        row('First deploy', 's', of('deploy')),
        row('Deploy with nothing changed', 's', of('redeploy')),
        row('The same, as a share of the first', '%', share, { limit: 10 }),
        row('The same, as a command that also loads the file', 's', of('command')),
        row('`overview`', 's', of('overview')),
        row('Idle CPU, worker', 'cores', cores('worker'), { limit: 0.05 }),
        row('Idle CPU, Temporal', 'cores', cores('server'), { limit: 0.05 }),
        row('Peak memory of the worker, with its processes', 'MB', memory, { limit: 900 }),
        row('Event to task start, median', 'ms', latency, { ratio: 1.5 }),
        row('One event to each DAG, until all are read', 's', of('everyDag'), { ratio: 11 }),
        row("The worker's CPU time for each of those", 'ms', of('runCpu')),
        row(`${events.join(' and ')} events to one of the many`, 's', streams.map(median), { ratio: 11 }),
      ],
    );
  },
};

/**
 * @param {string} label
 * @param {string} unit
 * @param {number[]} values
 * @param {{ limit?: number, ratio?: number }} targets
 */
function row(label, unit, [small, large], { limit, ratio } = {}) {
  const figure = (n) => `${n.toLocaleString('en-US', { maximumSignificantDigits: 3 })} ${unit}`;
  const judge = (bound, isMet) => `${bound}: ${isMet ? 'met' : 'MISSED'}`;
  const verdict = limit
    ? judge(`at most ${figure(limit)}`, Math.max(small, large) <= limit)
    : ratio && judge(`ratio at most ${ratio}`, large / small <= ratio);
  return [label, figure(small), figure(large), ratio && (large / small).toFixed(2), verdict];
}
