import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readArguments } from './arguments.js';
import { lifetimes } from './check.js';
import { openCluster } from './cluster/cluster.js';
import { FAULTS } from './faults.js';
import { progress } from './progress.js';
import { replayAll } from './replay.js';
import { runTrial } from './trial.js';

const options = readArguments();
const folder = mkdtempSync(join(tmpdir(), 'tidegate-chaos-'));
// An exit, unlike death by a signal, takes the workers along.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
const startedAt = Date.now();
console.error(`The server's data and the workers' log are in ${folder}, which stays if anything is found.`);

const cluster = await openCluster(folder, options);
const trial = await runTrial(cluster, folder, options);
const { events, repeats, struck, provoked, runs, notes, holds, remote, killed, pulses, findings } = trial;
const orphans = await cluster.workers.stop();
progress(`The checker has ${findings.length} findings. Replaying every history`);
const { replayed, failures } = await replayAll(cluster.temporal);
await cluster.close();

const tally = Object.keys(FAULTS).map((kind) => `${kind} ${struck.filter((name) => name === kind).length}`);
const seconds = Math.round((Date.now() - startedAt) / 1000);
const survivors = orphans.filter(({ outlived }) => outlived);
const found = [
  ...findings,
  ...survivors.map(({ pid, name }) => `process ${pid} (${name}) outlived its killed worker`),
  ...failures,
];
console.log(
  `Seed ${options.seed}: ${events} events and ${repeats} repeats; ${struck.length} faults (${tally.join(', ')}).`,
);
console.log(`${runs.length} runs, ${notes.length} task bodies and ${replayed} histories, in ${seconds} s.`);
const unruly = provoked.filter(({ dag }) => dag.startsWith('unruly-'));
console.log(
  `${unruly.length} runs had a task that crashed or blocked, ${killed} task processes were killed, and killed workers had ${orphans.length} processes.`,
);
const stopped = lifetimes(pulses).filter(({ dag, isOver }) => dag === 'tenant' && !isOver);
console.log(
  `${stopped.length} watched attempts were stopped, ${holds.length} events failed a check, and Airflow had ${remote.length} runs.`,
);
console.log(
  found.join('\n') ||
    'None lost, stranded or in two runs; no limit exceeded; no run on a failing asset; no harm spread; no process left; every history replays.',
);
if (found.length === 0) rmSync(folder, { recursive: true, force: true });
process.exit(found.length === 0 ? 0 : 1);
