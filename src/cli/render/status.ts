import type { AssetDescription, DagDescription, Status } from '../../client/index.js';
import { plural } from '../../core/words.js';
import type { Problems } from '../../model/views.js';
import { BACKFILL_HEADING, backfillRow } from './backfill.js';
import { zoned } from './schedule.js';
import { type Cell, paragraphs, table, time } from './text.js';

const COUNTERS = ['received', 'consumed', 'pending', 'filtered', 'expired', 'discarded'] as const;

export function statusLines({ dags, assets, stopped }: Status): string[] {
  if (dags.length + assets.length + stopped.length === 0) {
    return ['Nothing is deployed yet: run "tidegate dev FILE" or "tidegate deploy FILE".'];
  }
  return paragraphs(
    table(['DAG', 'STATE', 'RUNS', 'LAST RUN', 'NOW'], dags.map(dagRow)),
    table(
      ['DAG', 'INPUT', ...COUNTERS.map((counter) => counter.toUpperCase())],
      dags.flatMap(({ id, inputs }) =>
        inputs.map((input) => [id, input.name, ...COUNTERS.map((counter) => input[counter])]),
      ),
    ),
    table(['DAG', 'INPUT', 'FILTERED', 'LAST SEQ', 'BECAUSE'], dags.flatMap(reasonRows)),
    table(['DAG', 'ZONE', 'NEXT TICK', 'MISSED TICKS'], dags.flatMap(scheduleRows)),
    table(['DAG', ...BACKFILL_HEADING], dags.flatMap(openBackfillRows)),
    table(['ASSET', 'EVENTS', 'NEWEST', 'DUPLICATES', 'DEDUPE REACHES'], assets.map(assetRow)),
    table(
      ['DAG', 'OPEN ALERT', 'SINCE', 'MESSAGE'],
      dags.flatMap(({ alerts }) => alerts.map(({ dag, kind, at, message }) => [dag, kind, time(at), message])),
    ),
    [
      ...assets.flatMap(failingConsumers),
      ...dags.flatMap(({ id, problems }) => problemLines(`dag ${id}`, problems)),
      ...assets.flatMap(({ kind, name, problems }) => problemLines(`${kind} ${name}`, problems)),
      ...stopped.map((id) => `The workflow ${id} has been stopped. Deploy its project again to restore it.`),
    ],
  );
}

function dagRow({ id, state, runs, lastRun, why }: DagDescription): Cell[] {
  const counts = Object.entries(runs).flatMap(([ending, count]) => (count > 0 ? [`${count} ${ending}`] : []));
  return [id, state, counts.join(', ') || null, lastRun && `${lastRun.state} ${time(lastRun.at)}`, why.summary];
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
  const open = backfills.filter(({ state }) => state === 'running' || state === 'paused');
  return open.map((backfill) => [id, ...backfillRow(backfill)]);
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

function problemLines(owner: string, { count, latest }: Problems): string[] {
  if (count === 0) return [];
  const newest = latest.toSorted((a, b) => a.at.localeCompare(b.at)).slice(-3);
  const heading = `${owner} has had ${plural(count, 'problem')}${count > newest.length ? '. The newest' : ''}:`;
  return [heading, ...newest.map(({ at, message }) => `  ${time(at)}  ${message}`)];
}
