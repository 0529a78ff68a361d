import { type Findings, findingsOf, UNEXPLAINED_WAIT } from '../../core/airflow/findings.js';
import type { DagHistory, PastEvent } from '../../core/airflow/history.js';
import { plural } from '../../core/base/words.js';
import { TidegateError } from '../../model/base/errors.js';
import { formatDuration, iso, isoOrNull } from '../../model/base/time.js';
import { type ReplayedDag, replay } from './replay.js';

export interface StrandedEvent {
  /** Airflow's id of the event. */
  id: number;
  asset: string;
  at: string;
  /** The run that Airflow created after the event had come, and without it. */
  leftOutOf: string;
  /** The run that took it at last, and when that run started. Null while it waits. */
  takenBy: string | null;
  startedAt: string | null;
  /** When the simulator started a run with it. */
  simulatedAt: string;
}

export interface DagComparison {
  dag: string;
  /** Null if it could not be replayed. */
  replayed: {
    events: number;
    runs: { airflow: number; simulated: number; compared: number };
    /** How many milliseconds later Airflow's runs started. Null if none could be compared. */
    later: { median: number; p95: number; most: number } | null;
    stranded: StrandedEvent[];
  } | null;
  /** What the history cannot tell about this DAG, in sentences. */
  unknown: string[];
}

export function notReplayed(dag: string, reason: string): DagComparison {
  return { dag, replayed: null, unknown: [`It was not replayed, because ${reason}`] };
}

/** Replays one DAG's history from `since` to `now`. */
export function compareDag(dag: ReplayedDag, history: DagHistory, since: number, now: number): DagComparison {
  let simulated: ReturnType<typeof replay>;
  try {
    simulated = replay(dag, history, since, now);
  } catch (error) {
    if (!(error instanceof TidegateError)) throw error;
    return notReplayed(dag.id, `the simulator refused it: ${error.message}`);
  }
  const findings = findingsOf(history, simulated, now);
  const delays = findings.delays.toSorted((a, b) => a - b);
  const share = (part: number): number => delays[Math.ceil(delays.length * part) - 1] as number;
  const airflow = new Set(history.events.flatMap(({ run }) => run ?? [])).size;
  return {
    dag: dag.id,
    replayed: {
      events: history.events.length,
      runs: { airflow, simulated: simulated.runs, compared: delays.length },
      later: delays.length > 0 ? { median: share(0.5), p95: share(0.95), most: share(1) } : null,
      stranded: findings.stranded.map(({ event, leftOutOf, takenBy, simulatedAt }) => ({
        id: event.id,
        asset: event.asset,
        at: iso(event.at),
        leftOutOf: leftOutOf.id,
        takenBy: takenBy?.id ?? null,
        startedAt: isoOrNull(takenBy?.startedAt),
        simulatedAt: iso(simulatedAt),
      })),
    },
    unknown: unknownIn(findings, history, since),
  };
}

function unknownIn(
  { unexplained, runless, cleared, unmatched }: Findings,
  history: DagHistory,
  since: number,
): string[] {
  const backfills = history.runs.filter(({ cause, endedAt = since }) => cause === 'backfill' && endedAt >= since);
  const said = <T>(items: T[], sentence: (items: T[]) => string): string[] =>
    items.length > 0 ? [sentence(items)] : [];
  return [
    ...said(
      unexplained,
      (events) =>
        `Airflow left ${counted(events)} for over ${formatDuration(UNEXPLAINED_WAIT)} with no run, where the simulator ran. The DAG may have been paused or not yet deployed, or the scheduler down.`,
    ),
    ...said(
      runless,
      (events) =>
        `No run has ${counted(events)}, although runs have later ones. A run may have been deleted, or the input added later, or Airflow missed an event that was committed late.`,
    ),
    ...said(cleared, (runs) => `No first start is recorded for ${plural(runs.length, 'run')} that somebody cleared.`),
    ...said(
      unmatched,
      (runs) =>
        `The simulator has no match for ${plural(runs.length, 'run')}, for which Airflow had counted an earlier event.`,
    ),
    ...said(
      backfills,
      (runs) =>
        `The replay leaves out ${plural(runs.length, 'backfill run')}, for which Airflow's other runs may have waited.`,
    ),
  ];
}

function counted(events: PastEvent[]): string {
  const [first, last] = [iso(events[0]?.at ?? 0), iso(events.at(-1)?.at ?? 0)];
  return `${plural(events.length, 'event')} (${first === last ? `at ${first}` : `from ${first} to ${last}`})`;
}
