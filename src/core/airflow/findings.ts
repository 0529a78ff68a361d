import { MINUTE } from '../../model/base/time.js';
import { groupBy } from '../base/groups.js';
import { firstWhere } from '../base/sorted.js';
import type { DagHistory, PastEvent, PastRun, Replay } from './history.js';

interface Stranding {
  event: PastEvent;
  /** The run that Airflow created after the event had come, and without it. */
  leftOutOf: PastRun;
  /** The later run that took it, if one has. */
  takenBy?: PastRun;
  /** When the simulator ran it. */
  simulatedAt: number;
}

export interface Findings {
  stranded: Stranding[];
  /** For each of Airflow's runs, how much later it started than the simulator had started on all of its events. */
  delays: number[];
  /** Airflow's runs on assets that give no delay, and why. */
  cleared: PastRun[];
  unmatched: PastRun[];
  /** Events that the simulator ran long before Airflow had cause to, with nothing in the history to say why. */
  unexplained: PastEvent[];
  /** Events that are in no run, although later ones are. */
  runless: PastEvent[];
}

/** Events that come closer together than this may share a run merely because Airflow's scheduler was busy. */
export const UNEXPLAINED_WAIT = 5 * MINUTE;

/** Compares what Airflow did with a DAG's events up to `now`, and what the simulator did. */
export function findingsOf({ events, runs }: DagHistory, { starts }: Replay, now: number): Findings {
  const eventsOf = groupBy(events, ({ run }) => run);
  const onAssets = runs.filter(({ id, cause }) => cause === 'assets' && eventsOf.has(id));
  const { kept, cleared } = withoutCleared(onAssets);
  const byId = new Map(onAssets.map((run) => [run.id, run]));
  const newestTaken = events.findLast(({ run }) => run !== undefined)?.at ?? Number.NEGATIVE_INFINITY;

  const ends = runs.flatMap(({ endedAt }) => endedAt ?? []).sort((a, b) => a - b);
  // A run that was created long after it was due and a slot had come free may have been cleared.
  const isPrompt = ({ dueAt, createdAt }: PastRun): boolean =>
    createdAt - Math.max(dueAt, ends[firstWhere(ends, (end) => end > createdAt) - 1] ?? dueAt) <= UNEXPLAINED_WAIT;

  const stranded: Stranding[] = [];
  const waited: PastEvent[] = [];
  const runless: PastEvent[] = [];
  for (const event of events) {
    const takenBy = event.run === undefined ? undefined : byId.get(event.run);
    if (!takenBy && event.at < newestTaken) {
      runless.push(event);
      continue;
    }
    const simulatedAt = starts.get(event.id);
    // Until the newest event of its run came, Airflow had no cause to start that run.
    const waitedUntil = takenBy ? (eventsOf.get(takenBy.id)?.at(-1)?.at ?? event.at) : now;
    if (simulatedAt === undefined || simulatedAt >= waitedUntil) continue;
    const next = kept[firstWhere(kept, ({ createdAt }) => createdAt > event.at)];
    // An event that was committed just as a run was created is left out too, but it starts the next run by itself.
    const isStranded = next && (takenBy ? next.dueAt < takenBy.dueAt && next.createdAt < waitedUntil : !event.isQueued);
    if (isStranded && isPrompt(next)) stranded.push({ event, leftOutOf: next, takenBy, simulatedAt });
    else if (waitedUntil - simulatedAt > UNEXPLAINED_WAIT) waited.push(event);
  }
  // Under `all`, the other inputs' events wait along with a stranded one.
  const explained = new Set(stranded.map(({ event }) => event.run));

  const delays: number[] = [];
  const unmatched: PastRun[] = [];
  for (const run of kept) {
    if (run.startedAt === undefined) continue;
    const simulatedAt = (eventsOf.get(run.id) ?? []).reduce(
      (last, { id }) => Math.max(last, starts.get(id) ?? Number.POSITIVE_INFINITY),
      0,
    );
    if (Number.isFinite(simulatedAt)) delays.push(run.startedAt - simulatedAt);
    else unmatched.push(run);
  }
  return {
    stranded,
    delays,
    cleared,
    unmatched,
    runless,
    unexplained: waited.filter(({ run }) => !explained.has(run)),
  };
}

/** Clearing a run replaces its times. That shows only if it now seems newer than a run that was due after it. */
function withoutCleared(runs: PastRun[]): { kept: PastRun[]; cleared: PastRun[] } {
  const [kept, cleared]: [PastRun[], PastRun[]] = [[], []];
  for (const run of runs.toSorted((a, b) => b.dueAt - a.dueAt))
    (run.createdAt > (kept.at(-1)?.createdAt ?? Number.POSITIVE_INFINITY) ? cleared : kept).push(run);
  return { kept: kept.reverse(), cleared: cleared.reverse() };
}
