import pMap from 'p-map';
import { interleave, median } from '../measure.js';
import { now } from '../report.js';
import { openScaleSite, sizesOf } from '../scale/site.js';
import { table } from '../table.js';

/** So many DAGs of each site have run, and so many others are paused. A brief status has to ask both. */
const [RUN, PAUSED] = [10, 5];

/** @param {number} count */
async function prepare(count) {
  const site = await openScaleSite(count);
  await site.deploy();
  await site.allBegun();
  await pMap(Array(Math.min(RUN, count)).keys(), (index) => site.publish(index));
  await site.allRead();
  await pMap(Array(Math.min(PAUSED, count)).keys(), (index) => site.tidegate.pause(`scale-${count - 1 - index}`));
  await site.settled();
  return site;
}

/** @type {import('../main.js').Workload} */
export const status = {
  name: 'status',
  needsLinux: true,
  async run(_rig, { quick }) {
    const [small, large] = sizesOf(quick);
    const sites = [await prepare(large), await prepare(small)];
    const row = async (label, samples, read, target) => {
      const timers = sites.map((site) => async () => {
        const from = now();
        await read(site);
        return now() - from;
      });
      const [value, bare] = (await interleave({ warmUp: 0, samples: quick ? 1 : samples, rest: 100 }, timers)).map(
        median,
      );
      return { label, unit: 'ms', value, bare, target };
    };
    const rows = [
      await row(`\`tidegate status\` with ${large.toLocaleString('en-US')} DAGs`, 5, (site) => site.run(['status']), 2),
      await row('`status({ brief: true })`', 5, (site) => site.tidegate.status({ brief: true }), 2),
      await row('`status()`, which gives every DAG and asset', 3, (site) => site.tidegate.status(), 2),
    ];
    for (const site of sites) await site.close();
    return table(rows, `${small} DAGs`);
  },
};
