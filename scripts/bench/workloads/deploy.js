import { firstRelease } from '../first-release.js';
import { interleave } from '../measure.js';
import { now } from '../report.js';
import { openScaleSite, sizesOf } from '../scale/site.js';
import { ROOT } from '../site.js';
import { table } from '../table.js';

/**
 * One first deploy, to a new server with a worker.
 * @param {string} root
 * @param {number} count
 */
async function firstDeploy(root, count) {
  const site = await openScaleSite(count, root);
  const [from, before, own] = [now(), site.cpuSeconds(), process.cpuUsage()];
  await site.deploy();
  const returned = (now() - from) / 1000;
  const { user, system } = process.cpuUsage(own);
  const then = site.cpuSeconds();
  await site.allBegun();
  const [ready, after] = [(now() - from) / 1000, site.cpuSeconds()];
  await site.close();
  const [server, worker] = [after.server - before.server, after.worker - before.worker];
  const client = (user + system) / 1e6;
  const spent = client + then.server - before.server + then.worker - before.worker;
  return { returned, spent, ready, server, worker, client };
}

/** @type {import('../main.js').Workload} */
export const deploy = {
  name: 'deploy',
  needsLinux: true,
  async run(_rig, { quick }) {
    const [, count] = sizesOf(quick);
    const contenders = [ROOT, await firstRelease()].map((root) => () => firstDeploy(root, count));
    const results = await interleave({ warmUp: 0, samples: quick ? 1 : 2, rest: 0 }, contenders);
    const row = (label, name, target) => {
      const [value, bare] = results.map((samples) => Math.min(...samples.map((sample) => sample[name])));
      return { label, unit: 's', value, bare, target };
    };
    return table(
      [
        row(`First deploy of ${count.toLocaleString('en-US')} DAGs`, 'returned', 0.5),
        row('CPU time of all three processes until it returns', 'spent'),
        row('Until the worker has set up every DAG and log', 'ready'),
        row('CPU time until then, Temporal', 'server'),
        row('CPU time until then, worker', 'worker'),
        row('CPU time of the deploy itself', 'client'),
      ],
      'Release 1',
    );
  },
};
