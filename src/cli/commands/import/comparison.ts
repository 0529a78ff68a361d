import type { DagComparison, StrandedEvent } from '../../../airflow/compare/comparison.js';
import type { Comparison } from '../../../airflow/compare/index.js';
import { plural } from '../../../core/base/words.js';
import { formatDuration } from '../../../model/base/time.js';
import { paragraphs, prose, table, time } from '../../render/text.js';

/** For each DAG. `--json` has them all. */
const STRANDED_SHOWN = 10;

const FOR_ALL_DAGS = [
  'Airflow keeps no history of conditions or of max_active_runs, so the replay uses those of today.',
  'A run that was cleared has only its last start, which can make it look late.',
  "The simulator starts a run at once, so take Tidegate's own fraction of a second off each delay.",
];

export function comparisonLines({ airflow, since, until, events, dags, leftOut }: Comparison): string[] {
  const source = `Airflow ${airflow.version} at ${airflow.url}`;
  if (dags.length === 0) return [`${source} has no DAG that runs on assets, so there is nothing to compare.`];
  const range = `from ${time(since)} to ${time(until)}`;
  if (events.all === 0) return [`${source} has no asset events ${range}. Go further back with --since.`];
  const replayed = dags.flatMap(({ dag, replayed }) => (replayed ? [{ dag, ...replayed }] : []));
  const stranded = replayed.reduce((sum, dag) => sum + dag.stranded.length, 0);
  const unlisted = `Airflow's API fails to list ${plural(events.unlisted, 'event')} of runs that have not started, so the replay lacks them.`;
  return paragraphs(
    [
      `${source} has ${plural(events.all, 'asset event')} ${range}.`,
      `It stranded ${plural(stranded, 'event')} of the ${plural(replayed.length, 'DAG')} that could be replayed.`,
    ],
    table(
      ['DAG', 'EVENTS', 'STRANDED', 'RUNS', 'SIMULATED', 'LATER, MEDIAN', 'P95', 'MOST'],
      replayed.map(({ dag, events, stranded, runs, later }) => [
        ...[dag, events, stranded.length, runs.airflow, runs.simulated],
        ...[later?.median, later?.p95, later?.most].map(delay),
      ]),
    ),
    ...replayed.map(({ dag, stranded }) => strandedLines(dag, stranded, until)),
    [
      'What the history cannot tell',
      ...unknownLines({ dag: 'All DAGs', unknown: [...(events.unlisted > 0 ? [unlisted] : []), ...FOR_ALL_DAGS] }),
      ...dags.flatMap(unknownLines),
      ...leftOut.flatMap(({ id, reason }) => unknownLines({ dag: id, unknown: [reason] })),
    ],
  );
}

function delay(millis: number | undefined): string | null {
  if (millis === undefined) return null;
  return millis < 0 ? `${formatDuration(-millis)} earlier` : formatDuration(millis);
}

function strandedLines(dag: string, stranded: StrandedEvent[], until: string): string[] {
  if (stranded.length === 0) return [];
  const rows = stranded.slice(-STRANDED_SHOWN).map(({ id, asset, at, leftOutOf, takenBy, startedAt, simulatedAt }) => {
    const waited = delay(Date.parse(startedAt ?? until) - Date.parse(simulatedAt));
    return [id, asset, time(at), leftOutOf, takenBy === null ? `${waited}, and still waits` : waited];
  });
  const shown = stranded.length > STRANDED_SHOWN ? ` (the newest ${STRANDED_SHOWN}; --json has all)` : '';
  const lines = table(['EVENT', 'ASSET', 'CAME', 'LEFT OUT OF', 'LATER BY'], rows);
  return [`Stranded events of ${dag}${shown}`, ...lines.map((line) => `  ${line}`)];
}

function unknownLines({ dag, unknown }: Pick<DagComparison, 'dag' | 'unknown'>): string[] {
  return unknown.length === 0 ? [] : [`  ${dag}`, ...unknown.map((text) => `    - ${prose(text)}`)];
}
