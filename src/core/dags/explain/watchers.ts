import { describeAirflowOrigin } from '../../../model/assets/origin.js';
import type { AssetEvent } from '../../../model/assets/views.js';
import { show } from '../../../model/base/errors.js';
import { SEPARATE_NOTES } from '../../../model/dags/many-inputs.js';
import type { Hold, Why } from '../../../model/dags/views.js';
import type { WatcherDescription } from '../../../model/watchers/views.js';
import { listOf, plural, quoted } from '../../base/words.js';

type Named = { uri: string; name: string };

/** A watcher, with the missing inputs of a DAG that it feeds, and the outlets whose events it sends on. */
export interface DagWatcher extends Required<Pick<WatcherDescription, 'name' | 'state' | 'error' | 'problems'>> {
  inputs: Named[];
  sent: Named[];
  /** The asset of each of its newest dead letters. */
  dead: string[];
}

const TROUBLES: Partial<Record<DagWatcher['state'], string>> = {
  stalled: 'is stalled',
  unowned: 'has no owner',
  stopped: 'is stopped',
};

function namesOf(assets: Named[]): string {
  const names = assets.map(({ name }) => name);
  return names.length > SEPARATE_NOTES ? `${names[0]} and ${names.length - 1} more` : listOf(names);
}

/** Each problem of a kind, with those of `assets` that have it. */
function problemsOf({ problems }: DagWatcher, kind: 'read' | 'send', assets: Named[]): [string, Named[]][] {
  const messages = new Map(problems.flatMap((each) => (each.kind === kind ? [[each.asset, each.message]] : [])));
  const groups = new Map<string, Named[]>();
  for (const asset of assets) {
    const message = messages.get(asset.uri);
    if (message !== undefined) groups.get(message)?.push(asset) ?? groups.set(message, [asset]);
  }
  return [...groups].slice(0, SEPARATE_NOTES);
}

function holdsOf(watcher: DagWatcher): { headline: string; detail: string | null }[] {
  const { name, state, error, inputs } = watcher;
  if (inputs.length === 0) return [];
  if (TROUBLES[state])
    return [{ headline: `the watcher ${show(name)} of ${namesOf(inputs)} ${TROUBLES[state]}`, detail: error }];
  return problemsOf(watcher, 'read', inputs).map(([detail, assets]) => ({
    headline: `the watcher ${show(name)} may get no events for ${namesOf(assets)}`,
    detail,
  }));
}

function notesOf(watcher: DagWatcher): string[] {
  const { name, state, error, inputs, sent, dead } = watcher;
  const lettered = inputs.filter(({ uri }) => dead.includes(uri));
  const letters = plural(dead.filter((asset) => lettered.some(({ uri }) => uri === asset)).length, 'dead letter');
  const unsent: [string, Named[]][] =
    TROUBLES[state] && sent.length > 0
      ? [[`it ${TROUBLES[state]}: ${error}`, sent]]
      : problemsOf(watcher, 'send', sent);
  return [
    ...(lettered.length > 0
      ? [
          `the watcher ${show(name)} has ${letters} for ${namesOf(lettered)}, which "tidegate dead-letters ${quoted(name)}" lists`,
        ]
      : []),
    ...unsent.map(
      ([why, assets]) => `the watcher ${show(name)} is not sending the events of ${namesOf(assets)}: ${why}`,
    ),
  ];
}

function originNote({ name, event: { source, at } }: { name: string; event: AssetEvent }): string[] {
  const origin = source && 'watcher' in source && source.airflow;
  return origin ? [`the last event of ${name}, at ${at}, came from ${describeAirflowOrigin(origin)}`] : [];
}

/** An input may be missing only because nothing reads its source. `lastEvents` are those of inputs that have watchers. */
export function withWatchers(why: Why, watchers: DagWatcher[], lastEvents: { name: string; event: AssetEvent }[]): Why {
  const troubles = watchers.flatMap(holdsOf);
  const holds = troubles.map(
    ({ headline, detail }): Hold => ({ kind: 'watcher', message: `${headline}: ${detail}`, until: null }),
  );
  const notes = [...watchers.flatMap(notesOf), ...lastEvents.flatMap(originNote)];
  return {
    ...why,
    summary: troubles[0] ? `${why.summary} But ${troubles[0].headline}.` : why.summary,
    holds: [...why.holds, ...holds],
    ...(notes.length > 0 && { notes }),
  };
}
