import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { familyOf, HAS_PROC } from '../../bench/processes.js';
import { until } from '../retry.js';
import { killAndWatch } from './orphans.js';
import { flagsFor } from './releases.js';

export const WORKERS = 3;

const hasEnded = ({ exitCode, signalCode }) => exitCode !== null || signalCode !== null;

/** The worker processes. Each has a place, with a proxy to the server, and a number that no other has had. */
export class Workers {
  /** @type {import('../check.js').Outage[]} */
  outages = [];
  /** How many task processes `killTaskProcesses` has killed. */
  killed = 0;
  /** Every worker so far, by its number. */
  #all = [];
  #places;
  #kills = [];
  #reviving;

  constructor({ proxies, deploys, folder, log }) {
    Object.assign(this, { proxies, deploys, folder, log });
    this.#places = proxies.map((_, place) => this.#start(place));
    // A worker that was starting while the server was away has given up, and any supervisor would start it again.
    this.#reviving = setInterval(() => {
      for (const { place, child, isLeaving } of this.#places)
        if (child.exitCode !== null && !isLeaving) this.#places[place] = this.#start(place);
    }, 1000);
    process.on('exit', () => this.#places.map(({ child }) => child.kill('SIGKILL')));
  }

  kill(place) {
    this.#kills.push(killAndWatch(this.#places[place].child));
    this.#places[place] = this.#start(place);
  }

  /** Lets a worker drain, and starts one with the release and the file that are current. */
  async replace(place) {
    const { child } = Object.assign(this.#places[place], { isLeaving: true });
    child.kill('SIGTERM');
    await until('a worker to drain', () => hasEnded(child));
    this.#places[place] = this.#start(place);
  }

  async freeze(place, duration) {
    const { child, number } = this.#places[place];
    await this.#outage('freeze', number, duration, () => child.kill('SIGSTOP'));
    child.kill('SIGCONT');
  }

  async partition(number, duration) {
    const proxy = this.proxies[this.#all[number].place];
    await this.#outage('partition', number, duration, proxy.silence);
    proxy.heal();
  }

  /** Kills all the task processes of a worker. Where they cannot be listed, it kills the one that is known. */
  killTaskProcesses(number, known) {
    const { child } = this.#all[number];
    if (hasEnded(child)) return;
    const family = HAS_PROC ? familyOf(child.pid) : [];
    const own = family.filter(({ pid, name }) => pid === known || /^(tidegate task|python)/.test(name));
    for (const { pid } of HAS_PROC ? own : [{ pid: known }]) {
      try {
        process.kill(pid, 'SIGKILL');
        this.killed++;
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
    }
  }

  /** Returns every process that a killed worker had, now or earlier, and whether it outlived that worker. */
  async stop() {
    clearInterval(this.#reviving);
    return (await Promise.all([...this.#kills, ...this.#places.map(({ child }) => killAndWatch(child))])).flat();
  }

  async #outage(kind, worker, duration, begin) {
    const outage = { worker, kind, from: Date.now(), to: Number.POSITIVE_INFINITY };
    this.outages.push(outage);
    begin();
    await sleep(duration);
    outage.to = Date.now();
  }

  #start(place) {
    const { release, file, workersShape } = this.deploys;
    const number = this.#all.length;
    const args = [release.cli, 'worker', file, ...flagsFor(this.proxies[place].address), '--log-level', 'warn'];
    const env = { ...process.env, CHAOS_WORKER: String(number), CHAOS_SHAPE: JSON.stringify(workersShape) };
    const child = spawn(process.execPath, args, { cwd: this.folder, env, stdio: ['ignore', this.log, this.log] });
    this.#all.push({ place, number, child, isLeaving: false });
    return this.#all[number];
  }
}
