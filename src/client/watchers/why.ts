import pMap from 'p-map';
import type { CatalogIndex } from '../../core/catalog/catalog-index.js';
import type { DagWatcher } from '../../core/dags/explain/watchers.js';
import { toEvent } from '../../model/assets/event.js';
import type { AssetEvent } from '../../model/assets/views.js';
import { show } from '../../model/base/errors.js';
import type { LogId } from '../../model/base/ids.js';
import { type DagSpec, type LogRef, labelOf } from '../../model/dags/spec.js';
import type { TemporalConnection } from '../../temporal/connection.js';
import { LogReader } from '../assets/log-reader.js';
import type { CatalogStore } from '../deploy/catalog.js';
import { DeadLetters } from './dead-letters.js';
import { deployedIn, statusOf } from './watchers.js';

/** Of how many inputs the last event is read, and how many of a watcher's newest dead letters. */
const [MOST_READ, MOST_LETTERS] = [6, 100];

/** The watchers that feed a DAG's missing inputs, or that send its outlets' events on. */
export function watchersOf(
  temporal: TemporalConnection,
  store: CatalogStore,
  index: CatalogIndex,
  { dag, missing, projects }: { dag: string; missing: string[]; projects?: string[] },
): Promise<DagWatcher[]> {
  const [wanted, outlets] = [new Set(missing), new Set(index.dags.get(dag)?.outlets)];
  const named = (logs: LogId[]): DagWatcher['inputs'] =>
    logs.flatMap((log) => index.logs.get(log) ?? []).map((spec) => ({ uri: spec.uri, name: labelOf(spec) }));
  const concerned = deployedIn(index).flatMap((watcher) => {
    const inputs = named(watcher.logs).filter(({ uri }) => wanted.has(uri));
    const sent = named(watcher.sends?.filter((log) => outlets.has(log)) ?? []);
    return inputs.length + sent.length > 0 ? [{ watcher, inputs, sent }] : [];
  });
  const describe = async ({ watcher, inputs, sent }: (typeof concerned)[number]): Promise<DagWatcher> => {
    const [{ state, error, problems = [] }, letters] = await Promise.all([
      statusOf(temporal, index, watcher),
      inputs.length > 0 ? new DeadLetters(temporal, store, watcher).list(MOST_LETTERS, Infinity) : [],
    ]);
    // An error can quote a broker's address, or a message.
    const isHidden = projects && !projects.includes(watcher.project);
    const ask = `ask the project ${show(watcher.project)} why`;
    return {
      ...{ name: watcher.name, state, inputs, sent },
      error: isHidden ? ask : error,
      problems: isHidden ? problems.map((problem) => ({ ...problem, message: ask })) : problems,
      dead: letters.map(({ asset }) => asset),
    };
  };
  return pMap(concerned, describe, { concurrency: 8 });
}

/** The last events of a few of a DAG's inputs that have watchers, the missing ones first. */
export async function lastWatchedEvents(
  temporal: TemporalConnection,
  index: CatalogIndex,
  { inputs }: DagSpec,
  missing: string[],
): Promise<{ name: string; event: AssetEvent }[]> {
  const [watched, wanted] = [new Set(deployedIn(index).flatMap(({ logs }) => logs)), new Set(missing)];
  const refs = [...new Map<LogId, LogRef>(inputs.map((input) => [input.log, input])).values()]
    .filter(({ log }) => watched.has(log))
    .sort((a, b) => Number(wanted.has(b.uri)) - Number(wanted.has(a.uri)));
  const lastOf = async (ref: LogRef): Promise<{ name: string; event: AssetEvent }[]> => {
    for await (const entry of new LogReader(temporal, ref.log).last(1))
      return [{ name: labelOf(ref), event: toEvent(entry, ref.uri) }];
    return [];
  };
  return (await Promise.all(refs.slice(0, MOST_READ).map(lastOf))).flat();
}
