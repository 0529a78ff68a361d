import type { Hold, RunDescription, RunSummary } from '../../client/index.js';
import { listOf } from '../../core/words.js';
import { formatDuration } from '../../model/time.js';
import { paragraphs, sparseTable, table, time } from './text.js';
import { holdLines } from './why.js';

export function runsLines(runs: RunSummary[]): string[] {
  if (runs.length === 0) return ['No runs.'];
  return sparseTable(runs, {
    DAG: ({ dag }) => dag,
    RUN: ({ id }) => id,
    STATE: ({ state }) => state,
    CAUSE: ({ cause }) => cause,
    'LOGICAL DATE': ({ logicalDate }) => time(logicalDate),
    PARTITION: ({ partition }) => partition,
    EVENTS: ({ events }) => events,
    STARTED: ({ startedAt }) => time(startedAt),
    TOOK: took,
  });
}

export function runLines(run: RunDescription): string[] {
  const range = ([from, to]: [number, number]): string => (from === to ? `${from}` : `${from}-${to}`);
  return paragraphs(
    runsLines([run]),
    table(
      ['INPUT', 'EVENTS', 'SEQS'],
      run.taken.map(({ asset, count, seqs }) => [asset, count, listOf(seqs.map(range)) || null]),
    ),
    table(
      ['TASK', 'STATE', 'ATTEMPTS', 'TOOK', 'MESSAGE'],
      run.tasks.map((task) => [task.id, task.state, task.attempts, took(task), task.message]),
    ),
  );
}

export function triggerLines({ dag, id, holds }: { dag: string; id: string; holds: Hold[] }): string[] {
  return holds.length === 0 ? [`Triggered run ${id} of ${dag}.`] : [`Queued run ${id} of ${dag}.`, ...holdLines(holds)];
}

function took({ startedAt, endedAt }: { startedAt: string | null; endedAt: string | null }): string | null {
  return startedAt && endedAt ? formatDuration(Date.parse(endedAt) - Date.parse(startedAt)) : null;
}
