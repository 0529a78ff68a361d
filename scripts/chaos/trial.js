import { setTimeout as sleep } from 'node:timers/promises';
import { check, lifetimes } from './check.js';
import { FAULTS, FIRST_ROUND, ROUND, SHORTEST_PARTITION } from './faults.js';
import { PLANTS } from './plants.js';
import { Producers } from './producers.js';
import { progress } from './progress.js';
import { Random } from './random.js';
import { readRecord } from './record.js';
import { UnrulyRuns } from './unruly.js';
import { completeProject, upgrade } from './upgrade.js';

const PEACEFUL_TRIES = 5;

/** Strikes a cluster with rounds of faults under traffic, and checks after every second. It stops at the first finding. */
export async function runTrial(cluster, folder, { seed, events, faults, patience, plant, upgrade: isUpgrade }) {
  const random = new Random(seed);
  const producers = new Producers(cluster, folder);
  const unruly = new UnrulyRuns(cluster, folder, new Random(seed).fork());
  const struck = [];

  /** With no new event and no query to wake anything, all that is due must run. */
  async function lull() {
    progress('Waiting for all that is due');
    for (const deadline = Date.now() + patience * 1000; ; ) {
      const began = Date.now();
      const record = {
        ...(await readRecord(cluster.temporal, folder)),
        acknowledged: producers.acknowledged,
        holds: producers.holds,
        provoked: unruly.provoked,
        outages: cluster.workers.outages,
        killed: cluster.workers.killed,
        remote: cluster.airflow.runs(),
      };
      const { broken, outstanding, awaited } = check(record);
      if (outstanding.length === 0 || Date.now() > deadline)
        return { ...record, awaited, findings: [...broken, ...outstanding] };
      // A large record takes time to check, which the workers need more.
      await sleep(Math.max(1000, 2 * (Date.now() - began)));
    }
  }

  async function underTraffic(work) {
    producers.start(random);
    await work();
    await cluster.recovered();
    await producers.stop();
    await unruly.started();
    return lull();
  }

  /** Two rounds, or as much of them as it takes to reach `total` faults. */
  async function strike(total) {
    const { isComplete } = cluster.deploys;
    const round = () => random.shuffled(isComplete ? ROUND : FIRST_ROUND);
    for (const name of [...round(), ...round()].slice(0, total - struck.length)) {
      producers.step((events * (struck.length + 1)) / faults);
      if (isComplete) unruly.amidFaults();
      await sleep(random.between(500, 2500));
      while (struck.length === faults - 1 && producers.total < events) await sleep(100);
      const victim = await FAULTS[name](cluster, random, unruly);
      struck.push(name);
      const what = victim ? `${name} ${victim}` : name;
      progress(`${struck.length} of ${faults}: ${what}, with ${producers.total} events acknowledged`);
    }
  }

  /** Another fault can get to a task before its partition does. So one partition comes alone, and must stop its task. */
  async function partitionAlone() {
    const { worker, run, from } = await unruly.linger('tenant');
    await cluster.workers.partition(worker, SHORTEST_PARTITION);
    const result = await lull();
    const first = lifetimes(result.pulses).find((body) => body.run === run && body.from === from);
    if (first.isOver) result.findings.push(`the attempt of tenant/${run} went on although its worker was cut off`);
    return result;
  }

  /** An event that waits at a join may as well be lost. So each such join gets its other side, and must then show it. */
  async function flush({ awaited }) {
    await unruly.inPeace(1);
    await Promise.all(awaited.map(({ input, key }) => producers.send(input, 1, 'client', key)));
    let result = await lull();
    const isUnproven = (finding) => finding.startsWith('undisturbed tasks');
    for (let nth = 2; nth <= PEACEFUL_TRIES && result.findings.some(isUnproven); nth++) {
      await unruly.inPeace(nth);
      result = await lull();
    }
    const before = new Set(awaited.flatMap(({ by }) => by));
    const still = result.awaited.flatMap(({ by }) => by).filter((id) => before.has(id));
    if (still.length > 0) result.findings.push(`events that a join lost: ${still.length}, such as ${still[0]}`);
    return result;
  }

  let result = { findings: [] };
  const stage = async (work) => {
    if (result.findings.length === 0) result = await work();
  };
  const strikeUntil = async (total) => {
    while (result.findings.length === 0 && struck.length < total) result = await underTraffic(() => strike(total));
  };

  if (plant) await PLANTS[plant](cluster, producers);
  if (isUpgrade) {
    await strikeUntil(Math.floor(faults / 2));
    await stage(() => underTraffic(() => upgrade(cluster, random)));
    await stage(() => underTraffic(() => completeProject(cluster, random)));
  }
  await strikeUntil(faults);
  await stage(partitionAlone);
  await stage(() => flush(result));
  const provoked = [...unruly.provoked];
  if (result.findings.length === 0) await unruly.occupy();
  return { ...result, struck, provoked, events: producers.total, repeats: producers.repeats };
}
