import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { untilDone } from '../retry.js';
import { startProxy } from './proxy.js';
import { flagsFor } from './releases.js';

/**
 * What the definitions declare, which they read from `CHAOS_SHAPE`. The files stay the same, so that a deploy needs no
 * new workers.
 * @typedef {object} Shape
 * @property {number} edit It is in every DAG's description.
 * @property {string[]} [names] The ids that the join has had, with its present one last.
 * @property {string[]} [everyName] For a worker, each id that the join may get.
 * @property {string} [retired] A DAG to leave out.
 */

const LOGS = ['left', 'right', 'hours', 'sites', 'watched', 'middle', 'end'];
const DAGS = ['keyed', 'odd', 'first', 'second', 'third'];
/** A round renames twice at most, and has more than six faults. */
const FAULTS_PER_RENAME = 3;

/** Deploys the project, in whichever shape it has now. */
export class Deploys {
  /** False while the project has only what release 1 can run. */
  isComplete;
  #shape = { edit: 0, names: ['join'] };
  #renames = 0;

  constructor({ release, port, log, isComplete, faults }) {
    Object.assign(this, { release, port, log, isComplete });
    const renamed = Array.from({ length: Math.ceil(faults / FAULTS_PER_RENAME) }, (_, n) => `join-v${n + 1}`);
    /** @type {Shape} */
    this.workersShape = { edit: 0, everyName: ['join', ...renamed] };
  }

  get file() {
    return fileURLToPath(new URL(`../project/${this.isComplete ? 'complete' : 'first'}.js`, import.meta.url));
  }

  /** The DAGs that run on events. */
  get dags() {
    return [this.#shape.names.at(-1), ...DAGS, ...(this.isComplete ? ['guarded', 'audit'] : [])];
  }

  /** The ids of the workflows of those DAGs, and of the event logs. */
  get workflows() {
    const logs = [...LOGS, ...(this.isComplete ? ['checked', 'mirrored'] : [])];
    return [...logs.map((name) => `asset:chaos://data/${name}`), ...this.dags.map((id) => `dag:${id}`)];
  }

  /** The change that gives the join a new id, or one time in three rolls the last rename back. */
  renaming(random) {
    const { names } = this.#shape;
    const rollsBack = random.between(1, 3) === 1 && names.length > 1;
    return { names: rollsBack ? names.slice(0, -1) : [...names, `join-v${++this.#renames}`] };
  }

  /** Changes every DAG, and brings back one that was retired. */
  async edit(change = {}) {
    this.#change(change);
    await untilDone(await this.release.prepare(this.file));
  }

  /** Runs `tidegate deploy`, and kills it when the catalog has its proposal and it turns to one of the workflows. */
  async killHalfWay(change, random) {
    this.#change(change);
    const target = random.oneOf(this.workflows);
    // Protobuf puts its length before a string, which tells it from the same text in a payload.
    const has = (chunk, text) => chunk.includes(String.fromCharCode(text.length) + text);
    let hasProposed = false;
    const proxy = await startProxy(this.port, (chunk) => {
      if (hasProposed && has(chunk, target)) {
        proxy.silence();
        command.kill('SIGKILL');
      }
      hasProposed ||= has(chunk, 'propose');
    });
    const args = [this.release.cli, 'deploy', this.file, '--yes', ...flagsFor(proxy.address)];
    const command = spawn(process.execPath, args, { stdio: ['ignore', this.log, this.log] });
    const [code, signal] = await once(command, 'exit');
    proxy.close();
    return signal ? `at ${target}` : `but it ended first, with code ${code}`;
  }

  #change(change) {
    this.#shape = { edit: this.#shape.edit + 1, names: this.#shape.names, ...change };
    process.env.CHAOS_SHAPE = JSON.stringify(this.#shape);
  }
}
