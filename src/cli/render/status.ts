import type {
  AssetDescription,
  DagDescription,
  PoolDescription,
  QuestionDescription,
  Status,
} from '../../client/index.js';
import { plural } from '../../core/base/words.js';
import { COUNTERS, isOpenBackfill } from '../../model/dags/counts.js';
import { shownInputs } from '../../model/dags/many-inputs.js';
import { failingTable } from './assets/checks.js';
import { BACKFILL_HEADING, backfillRow } from './backfill.js';
import { rejectHints } from './events.js';
import { freshnessTable } from './freshness.js';
import { poolProblems, poolTable } from './pools.js';
import { problemLines } from './problems.js';
import { questionTable } from './questions.js';
import { zoned } from './schedule.js';
import { type Cell, paragraphs, prose, table, time } from './text.js';
import { watcherProblems, watcherTable } from './watchers.js';
import { repairLines } from './why.js';

export interface FullStatus extends Status {
  pools: PoolDescription[];
  /** Null if a run that has one could not be asked. */
  questions: QuestionDescription[] | null;
}

export function statusLines(status: FullStatus, { brief = false } = {}): string[] {
  const { dags, assets, omittedDags = 0, omittedAssets = 0, watchers, stopped, pools, questions } = status;
  if (dags.length + assets.length + omittedDags + omittedAssets + stopped.length === 0) {
    return ['Nothing is deployed yet: run "tidegate dev FILE" or "tidegate deploy FILE".'];
  }
  return paragraphs(
    table(['DAG', 'STATE', 'RUNS', 'LAST RUN', 'NOW'], dags.map(dagRow)),
    omittedNote(omittedDags, 'DAG'),
    table(
      ['DAG', 'INPUT', ...COUNTERS.map((counter) => counter.toUpperCase())],
      dags.flatMap((dag) => inputRows(dag, brief)),
    ),
    table(['DAG', 'INPUT', 'FILTERED', 'LAST SEQ', 'BECAUSE'], dags.flatMap(reasonRows)),
    table(['DAG', 'ZONE', 'NEXT TICK', 'MISSED TICKS'], dags.flatMap(scheduleRows)),
    table(['DAG', ...BACKFILL_HEADING], dags.flatMap(openBackfillRows)),
    table(['ASSET', 'EVENTS', 'NEWEST', 'DUPLICATES', 'DEDUPE REACHES'], assets.map(assetRow)),
    omittedNote(omittedAssets, 'asset'),
    unresolvedNote(dags),
    failingTable(assets),
    freshnessTable(assets),
    watcherTable(watchers),
    table(
      ['DAG', 'OPEN ALERT', 'SINCE', 'MESSAGE'],
      dags.flatMap(({ alerts }) => alerts.map(({ dag, kind, at, message }) => [dag, kind, time(at), prose(message)])),
    ),
    poolTable(pools),
    questions ? questionTable(questions) : ['Open questions cannot be listed now. "tidegate answer" says why.'],
    [
      ...dags.flatMap(repairsOf),
      ...assets.flatMap(failingConsumers),
      ...dags.flatMap(({ id, problems }) => problemLines(`dag ${id}`, problems)),
      ...assets.flatMap(({ kind, name, problems }) => problemLines(`${kind} ${name}`, problems)),
      ...assets.flatMap(rejectHints),
      ...watcherProblems(watchers),
      ...poolProblems(pools),
      ...stopped.map((id) => `The workflow ${id} has been stopped. Deploy its project again to restore it.`),
    ],
  );
}

function dagRow({ id, state, onHoldUntil, runs, lastRun, why }: DagDescription): Cell[] {
  const counts = Object.entries(runs).flatMap(([ending, count]) => (count > 0 ? [`${count} ${ending}`] : []));
  if (why.unresolved) counts.push(`${why.unresolved} unresolved`);
  return [
    id,
    onHoldUntil && state === 'waiting' ? 'on hold' : state,
    counts.join(', ') || null,
    lastRun && `${lastRun.state} ${time(lastRun.at)}`,
    prose(why.summary),
  ];
}

function omittedNote(count: number, noun: string): string[] {
  return count > 0 ? [`Not listed: ${plural(count, noun)} that reported no trouble. --all lists each.`] : [];
}

function unresolvedNote(dags: DagDescription[]): string[] {
  const failures = dags.reduce((sum, { why }) => sum + (why.unresolved ?? 0), 0);
  return failures > 0 ? [`${plural(failures, 'unresolved failure')}. List them with: tidegate runs --unresolved`] : [];
}

/** One row adds up the inputs that are not shown. */
function inputRows({ id, inputs }: DagDescription, brief: boolean): Cell[][] {
  const rowOf = (name: string, summed: typeof inputs): Cell[] => [
    id,
    name,
    ...COUNTERS.map((counter) => summed.reduce((sum, input) => sum + input[counter], 0)),
  ];
  const { shown, rest } = brief ? shownInputs(inputs) : { shown: inputs, rest: [] };
  return [
    ...shown.map((input) => rowOf(input.removed ? `${input.name} (removed)` : input.name, [input])),
    ...(rest.length > 0 ? [rowOf(`(${rest.length} more)`, rest)] : []),
  ];
}

function reasonRows({ id, inputs }: DagDescription): Cell[][] {
  return inputs.flatMap(({ name, reasons }) => reasons.map(({ count, seq, reason }) => [id, name, count, seq, reason]));
}

function scheduleRows({ id, timezone, why, missedTicks: { count, last } }: DagDescription): Cell[][] {
  if (timezone === null) return [];
  const missed = last ? `${count}, the last for ${zoned(last, timezone)}` : count;
  return [[id, timezone, why.nextTick && zoned(why.nextTick, timezone), missed]];
}

function openBackfillRows({ id, backfills }: DagDescription): Cell[][] {
  return backfills.filter(isOpenBackfill).map((backfill) => [id, ...backfillRow(backfill)]);
}

/** The holds that last until somebody acts, each once. */
function repairsOf({ id, why, backfills }: DagDescription): string[] {
  const holds = [...why.holds, ...backfills.flatMap(({ hold }) => hold ?? [])].filter(
    ({ kind, repairs }) => repairs && kind !== 'hold',
  );
  const distinct = new Map(holds.map((hold) => [hold.message, hold]));
  return [...distinct.values()].flatMap((hold) => [`dag ${id} is held: ${prose(hold.message)}.`, ...repairLines(hold)]);
}

function assetRow({ kind, name, events, lastAt, duplicates, dedupeSince }: AssetDescription): Cell[] {
  const reach = dedupeSince === null ? 'every event' : `back to ${time(dedupeSince)}`;
  return [kind === 'alias' ? `${name} (alias)` : name, events, time(lastAt), duplicates, reach];
}

function failingConsumers({ name, consumers }: AssetDescription): string[] {
  return consumers
    .filter(({ error }) => error !== null)
    .map(({ dag, behind, error }) => `dag ${dag} is ${plural(behind, 'event')} behind ${name}: ${error}`);
}
