import { HARMS } from './project/harms.js';
import { readLines } from './record.js';
import { until, untilDone } from './retry.js';

const KINDS = [...Object.keys(HARMS), 'python'].map((harm) => `unruly-${harm}`);

/** Starts the runs of the DAGs whose tasks crash, block or wait on Airflow, and notes which there should be. */
export class UnrulyRuns {
  /** @type {import('./check.js').Provoked[]} */
  provoked = [];
  #deck = [];
  #starting = [];
  #lingering = 0;

  constructor(cluster, folder, random) {
    Object.assign(this, { cluster, folder, random });
  }

  /** Starts one, of each kind in turn. It returns at once, so that an outage holds up no fault. */
  amidFaults() {
    if (this.#deck.length === 0) this.#deck = this.random.shuffled([...KINDS, 'remote']);
    this.#starting.push(this.#start(this.#deck.pop(), `struck-${this.#starting.length}`, false));
  }

  started() {
    return Promise.all(this.#starting);
  }

  /** One of each kind, for the `nth` time. No fault may follow, so that nothing but its own harm can explain a repeat. */
  inPeace(nth) {
    return Promise.all(KINDS.map((dag) => this.#start(dag, `undisturbed-${nth}`, true)));
  }

  /** Resolves when two processes are too busy to notice the end of their worker. */
  async occupy() {
    // The loop comes second, since its timeout would soon end it.
    for (const dag of ['unruly-block', 'unruly-spin']) {
      const run = await this.#start(dag, 'last', false);
      const hasBegun = () => readLines(this.folder, 'bodies').some((body) => body.dag === dag && body.run === run);
      await until(`the task of ${dag}/${run}`, hasBegun);
    }
  }

  /** Starts a run whose first body goes on until it is stopped, and resolves to that body's first pulse. */
  async linger(dag) {
    const run = await this.#start(dag, `lingering-${this.#lingering++}`, false);
    const first = () => readLines(this.folder, 'pulses').find((pulse) => pulse.dag === dag && pulse.run === run);
    return until(`the task of ${dag}/${run}`, first);
  }

  async #start(dag, run, isUndisturbed) {
    let tries = 0;
    await untilDone(async () => {
      const isRepeat = tries++ > 0;
      // A try that failed may have taken effect all the same.
      await this.cluster.tidegate.trigger(dag, { id: run }).catch((error) => {
        if (!isRepeat || error.code !== 'conflict') throw error;
      });
    });
    this.provoked.push({ dag, run, isUndisturbed });
    return run;
  }
}
