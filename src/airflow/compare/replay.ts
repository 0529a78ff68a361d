import type { DagHistory, PastEvent, PastRun, Replay } from '../../core/airflow/history.js';
import { firstWhere } from '../../core/base/sorted.js';
import { dag } from '../../define/dags/dag.js';
import { LIMITS } from '../../model/base/limits.js';
import { type SimulatedRun, type Simulation, simulate } from '../../testing/simulation.js';
import { type ConditionTree, toConditionLike } from '../import/condition.js';

export interface ReplayedDag {
  id: string;
  on: ConditionTree;
  maxActiveRuns: number;
}

const DAG = 'replayed';

/**
 * Gives the simulator each event at the time that Airflow recorded. A simulated run takes as long as the run of Airflow's
 * that had its first event. Runs on a schedule or by hand take their slots as they did, and backfills are left out.
 */
export function replay({ on, maxActiveRuns }: ReplayedDag, history: DagHistory, since: number, now: number): Replay {
  const replayed = dag(
    DAG,
    { on: toConditionLike(on), maxActiveRuns: Math.min(maxActiveRuns, LIMITS.activeRuns) },
    () => {},
  );
  const player = new Player(simulate(replayed, { now: new Date(since) }), history);

  const lastOfRun = new Map(history.events.map((event) => [event.run, event]));
  lastOfRun.delete(undefined);
  const others = history.runs.filter(
    ({ id, cause, startedAt, endedAt = now }) =>
      !lastOfRun.has(id) && cause !== 'backfill' && startedAt !== undefined && endedAt > since,
  );
  const steps = [
    ...others.map((run) => ({ at: Math.max(run.startedAt ?? since, since), take: () => player.trigger(run) })),
    ...history.events.map((event) => ({
      at: event.at,
      take: () => player.publish(event, lastOfRun.get(event.run) === event),
    })),
  ].sort((a, b) => a.at - b.at);
  for (const { at, take } of steps) {
    player.advanceTo(at);
    take();
  }
  player.advanceTo(Math.max(now, steps.at(-1)?.at ?? now));
  return player.replay;
}

/** Drives a simulation, and ends each of its runs when that run's time is up. */
class Player {
  readonly replay: Replay = { runs: 0, starts: new Map() };
  readonly #runs: Map<string, PastRun>;
  readonly #events: Map<string, PastEvent>;
  readonly #usualDuration: number;
  /** The runs that were started by hand, by their simulated ids. */
  readonly #triggered = new Map<string, PastRun>();
  /** Soonest first. */
  readonly #endings: { at: number; run: string }[] = [];

  constructor(
    private readonly sim: Simulation,
    { events, runs }: DagHistory,
  ) {
    this.#runs = new Map(runs.map((run) => [run.id, run]));
    this.#events = new Map(events.map((event) => [String(event.id), event]));
    const durations = runs.flatMap((run) => (run.cause === 'assets' && durationOf(run)) || []).sort((a, b) => a - b);
    this.#usualDuration = durations[(durations.length - 1) >> 1] ?? 0;
  }

  trigger(run: PastRun): void {
    this.#triggered.set(this.sim.trigger(DAG).id, run);
    this.#noteStarts();
  }

  /**
   * If Airflow ran on this event and the simulator would wait, Airflow had counted something that is not in the history.
   * What is pending is then dropped, or the two would stay a step apart for good.
   */
  publish(event: PastEvent, completedRun: boolean): void {
    this.sim.publish(event.asset, { id: String(event.id) });
    this.#noteStarts();
    if (completedRun && !this.replay.starts.has(event.id) && this.sim.why(DAG).missing.length > 0)
      this.sim.discard(DAG);
  }

  advanceTo(at: number): void {
    for (let next = this.#endings[0]; next && next.at <= at; next = this.#endings[0]) {
      this.#endings.shift();
      this.sim.advanceTo(new Date(next.at));
      this.sim.finish(DAG, 'success', { run: next.run });
      this.#noteStarts();
    }
    this.sim.advanceTo(new Date(at));
  }

  #noteStarts(): void {
    for (const run of this.sim.runs.splice(0)) {
      const startedAt = Date.parse(run.at);
      for (const { id } of run.events) this.replay.starts.set(Number(id), startedAt);
      if (run.events.length > 0) this.replay.runs++;
      const at = this.#endOf(run, startedAt);
      this.#endings.splice(
        firstWhere(this.#endings, (other) => other.at > at),
        0,
        { at, run: run.id },
      );
    }
  }

  #endOf({ id, events }: SimulatedRun, startedAt: number): number {
    const triggered = this.#triggered.get(id);
    if (triggered) return Math.max(triggered.endedAt ?? Number.POSITIVE_INFINITY, startedAt);
    const original = this.#runs.get(this.#events.get(events[0]?.id ?? '')?.run ?? '');
    if (!original) return startedAt + this.#usualDuration;
    return startedAt + (durationOf(original) ?? Number.POSITIVE_INFINITY);
  }
}

function durationOf({ startedAt, endedAt }: PastRun): number | undefined {
  return endedAt === undefined ? undefined : Math.max(endedAt - (startedAt ?? endedAt), 0);
}
