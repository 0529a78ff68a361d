import type { AssetDescription, DagDescription, Status } from '../../client/index.js';
import { plural } from '../../core/words.js';
import type { Problems } from '../../model/views.js';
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
    table(['ASSET', 'EVENTS', 'NEWEST', 'DUPLICATES', 'DEDUPE REACHES'], assets.map(assetRow)),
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
