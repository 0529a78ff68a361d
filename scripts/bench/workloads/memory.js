import pMap from 'p-map';
import { BenchError } from '../errors.js';
import { now } from '../report.js';
import { openScaleSite, sizesOf } from '../scale/site.js';
import { markdown } from '../table.js';

/** In a round, each DAG gets one event. A log takes about this many to continue as new. */
const WINDOW = 16;
const MOST_GROWTH = 1.05;
const AT_ONCE = 16;

/** @param {boolean} quick */
function minutesAllowed(quick) {
  const minutes = Number(process.env.BENCH_MINUTES ?? (quick ? 0.5 : 90));
  if (minutes > 0 && Number.isFinite(minutes)) return minutes;
  throw new BenchError(`BENCH_MINUTES is "${process.env.BENCH_MINUTES}". Give a number of minutes above 0.`);
}

/**
 * The peak of the last window over that of the one before it, once there are two.
 * @param {number[]} peaks One for each round.
 */
function growthOf(peaks) {
  if (peaks.length < 2 * WINDOW) return undefined;
  return Math.max(...peaks.slice(-WINDOW)) / Math.max(...peaks.slice(-2 * WINDOW, -WINDOW));
}

/** @type {import('../main.js').Workload} */
export const memory = {
  name: 'memory',
  needsLinux: true,
  async run(_rig, { quick }) {
    const [[, count], allowed] = [sizesOf(quick), minutesAllowed(quick)];
    const site = await openScaleSite(count);
    await site.deploy();
    await site.allBegun();
    const from = now();
    const minutes = () => (now() - from) / 60_000;
    const [lines, peaks] = [[], []];
    let events = 0;
    const note = ({ own, all }) => {
      lines.push([
        minutes().toFixed(1),
        events.toLocaleString('en-US'),
        `${own.toFixed(0)} MB`,
        `${all.toFixed(0)} MB`,
      ]);
      console.error(`Minutes, events, worker, with its processes: ${lines.at(-1).join('; ')}`);
    };
    const isFlat = () => growthOf(peaks) <= MOST_GROWTH;

    note(site.megabytes());
    while (!isFlat() && minutes() < allowed) {
      const peak = { own: 0, all: 0 };
      for (let first = 0; first < count && minutes() < allowed; first += AT_ONCE) {
        const some = Array.from({ length: Math.min(AT_ONCE, count - first) }, (_, n) => first + n);
        await pMap(some, (index) => site.publish(index));
        await site.allRead();
        events += some.length;
        const { own, all } = site.megabytes();
        Object.assign(peak, { own: Math.max(peak.own, own), all: Math.max(peak.all, all) });
      }
      if (events % count === 0) peaks.push(peak.own);
      note(peak);
    }
    await site.close();

    const growth = growthOf(peaks);
    const detail = growth
      ? `the worker's peak in the last ${WINDOW} rounds is ${growth.toFixed(2)} times that of the ${WINDOW} before`
      : `${allowed} minutes allowed ${peaks.length} rounds, and it takes ${2 * WINDOW} to tell`;
    const every = Math.ceil(lines.length / 12);
    const shown = lines.filter((_, index) => index % every === 0 || index === lines.length - 1);
    return [
      markdown(['Minutes', `Events to ${count.toLocaleString('en-US')} DAGs`, 'Worker', 'With its processes'], shown),
      `${isFlat() ? 'Flat' : growth ? 'NOT FLAT' : 'NOT SHOWN TO BE FLAT'}: ${detail}.`,
    ].join('\n\n');
  },
};
