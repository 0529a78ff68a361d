import { show } from '../../../model/base/errors.js';
import { SEPARATE_NOTES } from '../../../model/dags/many-inputs.js';
import { type DagSpec, type InputSpec, labelOf } from '../../../model/dags/spec.js';
import type { Hold, Why } from '../../../model/dags/views.js';
import type { DagGlance } from '../../../model/engine/views.js';
import { groupBy } from '../../base/groups.js';
import { listOf } from '../../base/words.js';
import type { CatalogIndex } from '../../catalog/catalog-index.js';

/** The status of a DAG that produces an input. */
export type ProducerState = Pick<DagGlance, 'state' | 'lastRun' | 'onHoldUntil'>;

const MOST_ASKED = 20;

function missingInputs(spec: DagSpec, { missing }: Why): InputSpec[] {
  const uris = new Set(missing);
  return [...new Map(spec.inputs.filter(({ uri }) => uris.has(uri)).map((each) => [each.log, each])).values()];
}

/** The other DAGs that produce what this one still waits for. */
export function awaitedProducers(index: CatalogIndex, spec: DagSpec, why: Why): string[] {
  const ids = missingInputs(spec, why).flatMap(({ log }) => index.producersOf(log));
  return [...new Set(ids)].filter((id) => id !== spec.id).slice(0, MOST_ASKED);
}

/** A few names get a sentence each, and many share one. */
function fewOrOne(names: string[]): string[] {
  return names.length > SEPARATE_NOTES ? [listOf(names)] : names;
}

function troubleOf({ state, lastRun, onHoldUntil }: ProducerState): string | undefined {
  if (state === 'paused') return 'is paused';
  if (onHoldUntil && state !== 'running') return `is on hold until ${onHoldUntil}`;
  if (state === 'running' || !lastRun || lastRun.state === 'success') return undefined;
  const ending = lastRun.state === 'failed' ? 'failed' : `was ${lastRun.state}`;
  return `${ending} in its last run, ${lastRun.id}`;
}

/**
 * An input may be missing because nothing will ever bring it. Many assets are published from outside by design, so one
 * that never had a producer is only listed, and one that has lost its producer is a hold.
 */
export function withProducers(
  why: Why,
  index: CatalogIndex,
  spec: DagSpec,
  states: ReadonlyMap<string, ProducerState | undefined>,
): Why {
  const inputs = missingInputs(spec, why);
  const external = inputs.filter(({ log }) => !index.produced.has(log) && !index.hasLostProducer(log));
  const causes = inputs.flatMap((input) =>
    (index.hasLostProducer(input.log) ? [null] : index.producersOf(input.log)).map((id) => ({ id, input })),
  );
  const sentences = (chosen: typeof causes): string[] =>
    [...groupBy(chosen, ({ id }) => id)].flatMap(([id, group]) => {
      const names = fewOrOne(group.map(({ input }) => labelOf(input)));
      if (id === null) return names.map((name) => `no DAG or watcher produces ${name} any more`);
      const state = states.get(id);
      const trouble = state && troubleOf(state);
      return trouble ? names.map((name) => `dag ${show(id)}, which produces ${name}, ${trouble}`) : [];
    });
  // A DAG that has not moved from Airflow is paused here, while a watcher brings its events.
  const isHarmless = ({ id, input }: (typeof causes)[number]): boolean =>
    id !== null && states.get(id)?.state === 'paused' && index.watched.has(input.log);
  const troubles = sentences(causes.filter((cause) => !isHarmless(cause)));
  const notes = sentences(causes.filter(isHarmless)).map((text) => `${text}, but a watcher can also bring the events`);
  return {
    ...why,
    ...(notes.length > 0 && { notes: [...(why.notes ?? []), ...notes] }),
    summary: troubles[0] ? `${why.summary} But ${troubles[0]}.` : why.summary,
    holds: [...why.holds, ...troubles.map((message): Hold => ({ kind: 'producer', message, until: null }))],
    ...(external.length > 0 && {
      unproduced: external.map((input) => ({
        asset: input.uri,
        message: `no DAG or watcher produces ${labelOf(input)}, so its events must be published from outside`,
      })),
    }),
  };
}
