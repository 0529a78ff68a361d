import { SECOND } from '../../model/base/time.js';
import type { DagRun, DagRuns } from './dag-runs.js';

const POLL_EVERY = 2 * SECOND;
/** If the list cannot be had, each task reads its own run, and together they read this often. */
const SINGLE_READS_EVERY = SECOND / 5;

type Seen = Pick<DagRun, 'dag_id' | 'dag_run_id' | 'state'>;

const keyOf = ({ dag_id, dag_run_id, state }: Seen): string => JSON.stringify([dag_id, dag_run_id, state]);

/** One poll of an Airflow's active runs, for all the tasks that wait on it. It runs only while one does. */
export class RunPoll {
  private readonly waiters = new Map<() => void, Seen>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly runs: DagRuns) {}

  /** True as soon as the run may no longer be as it was seen, and false if it still is after `longest`. */
  changes(run: Seen, longest: number, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const leave = (end: () => void): void => {
        this.waiters.delete(wake);
        clearTimeout(timer);
        signal.removeEventListener('abort', onAbort);
        end();
      };
      const wake = (): void => leave(() => resolve(true));
      const onAbort = (): void => leave(() => reject(signal.reason));
      const timer = setTimeout(() => leave(() => resolve(false)), longest);
      signal.addEventListener('abort', onAbort);
      this.waiters.set(wake, run);
      this.timer ??= setTimeout(() => void this.poll(), POLL_EVERY / 2).unref();
    });
  }

  private async poll(): Promise<void> {
    const asked = [...this.waiters];
    if (asked.length === 0) {
      this.timer = undefined;
      return;
    }
    const began = performance.now();
    const active = await this.runs.active([...new Set(asked.map(([, run]) => run.dag_id))]).catch(() => undefined);
    const unchanged = new Set(active?.map(keyOf));
    for (const [wake, run] of asked) if (!unchanged.has(keyOf(run))) wake();
    // An Airflow that is slow to answer is asked less often.
    const pause = active ? Math.min(5 * (performance.now() - began), 30 * SECOND) : asked.length * SINGLE_READS_EVERY;
    this.timer = setTimeout(() => void this.poll(), Math.max(pause, POLL_EVERY)).unref();
  }
}
