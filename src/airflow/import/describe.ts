import { toFacts } from '../../define/facts.js';
import { invalid } from '../../model/base/errors.js';
import { ID_PATTERN } from '../../model/base/ids.js';
import { byteLength, hash, sizeOf } from '../../model/base/json.js';
import { formatBytes, LIMITS } from '../../model/base/limits.js';
import { isOnce, type ScheduleSpec } from '../../model/dags/schedule.js';
import type { Facts } from '../../model/dags/spec.js';
import type { AssetIndex } from './assets.js';
import { type ConditionTree, toCondition } from './condition.js';
import { type AirflowDag, distinct } from './inventory.js';
import { differs, type Note, unlessRefused, untranslated } from './notes.js';
import { type ImportedParam, toParams } from './params.js';
import { splitSummary, toSchedule } from './schedule.js';

/** What starts a DAG. With neither, it runs only by hand. */
interface Triggers {
  on?: ConditionTree;
  schedule?: ScheduleSpec;
}

/** A DAG of Airflow in Tidegate's terms. */
export interface ImportedDag extends Triggers {
  id: string;
  /** The same as `id`, unless Tidegate does not allow that. */
  airflowId: string;
  catchup: boolean;
  maxActiveRuns: number;
  facts: Facts;
  params: ImportedParam[];
  /** The URIs of the assets that it updates in Airflow. */
  outlets: string[];
  notes: Note[];
}

export interface Context {
  assets: AssetIndex;
  /** The ids of all DAGs in Airflow. */
  ids: ReadonlySet<string>;
  /** For the DAGs whose files do not name their zone. */
  assumedZone?: string;
}

export const DEFAULT_ACTIVE_RUNS = 16;

export function describeDag(dag: AirflowDag, context: Context): ImportedDag {
  const notes: Note[] = [];
  const id = idOf(dag.id, context.ids);
  if (id !== dag.id) notes.push(differs('It has another id than in Airflow, since Tidegate does not allow that one.'));
  const triggers = triggersOf(dag, context, notes);
  const { maxActiveRuns = DEFAULT_ACTIVE_RUNS, pausedAfterFailures } = dag;
  if (maxActiveRuns > LIMITS.activeRuns)
    notes.push(differs(`Its max_active_runs is lowered to ${LIMITS.activeRuns}, which is Tidegate's limit.`));
  if (pausedAfterFailures)
    notes.push(differs('After max_consecutive_failed_dag_runs, Airflow pauses the original, and not this DAG.'));
  if (triggers.on)
    notes.push(
      differs('The original gets its events in dag_run.conf["tidegate"], and not in triggering_asset_events.'),
    );
  if (dag.paused) notes.push(differs('The original is paused in Airflow, and cannot be run until you unpause it.'));
  return {
    id,
    airflowId: dag.id,
    ...triggers,
    // Otherwise the one tick of @once would be missed while the DAG is paused.
    catchup: triggers.schedule !== undefined && (dag.catchup || isOnce(triggers.schedule)),
    maxActiveRuns: Math.max(1, Math.min(maxActiveRuns, LIMITS.activeRuns)),
    facts: factsOf(dag, notes),
    params: toParams(dag, (triggers.on ?? triggers.schedule) !== undefined, notes),
    outlets: distinct(context.assets.outlets.get(dag.id) ?? []),
    notes,
  };
}

/** It depends on the other DAGs only where they clash, so importing some DAGs gives the ids that importing all does. */
function idOf(id: string, ids: ReadonlySet<string>): string {
  if (ID_PATTERN.test(id) && byteLength(id) <= LIMITS.idLength) return id;
  const cleaned = id.replace(/^[^\p{L}\p{N}]+/u, '') || 'dag';
  // Only one id can be a given other with one underscore before it.
  if (id === `_${cleaned}` && !ids.has(cleaned) && byteLength(cleaned) <= LIMITS.idLength) return cleaned;
  const ending = `-${hash(JSON.stringify(id), 8)}`;
  const kept = [...cleaned].slice(0, LIMITS.idLength);
  while (byteLength(kept.join('') + ending) > LIMITS.idLength) kept.pop();
  return kept.join('') + ending;
}

/** All or nothing, since a DAG with half of its triggers would look as if it worked. */
function triggersOf(dag: AirflowDag, { assets, assumedZone }: Context, notes: Note[]): Triggers {
  const { assets: waits, time } = splitSummary(dag.timetable);
  const found: Note[] = [];
  const triggers = unlessRefused(notes, 'It has no schedule, and runs only by hand', () => {
    if ((waits || time !== undefined) && (dag.maxActiveRuns ?? 1) < 1)
      throw invalid(`its max_active_runs is ${dag.maxActiveRuns}.`);
    return {
      ...(waits && { on: toCondition(dag.expression, assets, found) }),
      ...(time !== undefined && { schedule: toSchedule(time, dag, found, assumedZone) }),
    };
  });
  if (triggers) notes.push(...new Map(found.map((note) => [note.text, note])).values());
  return triggers ?? {};
}

function factsOf({ description, docs, owners, tags }: AirflowDag, notes: Note[]): Facts {
  // Airflow gives this owner to every task that names none.
  const named = distinct(owners.map((owner) => owner.trim())).filter((owner) => owner && owner !== 'airflow');
  if (named.length > 1) notes.push(differs('A DAG has one owner here, so its owners are joined into one text.'));
  const valid = distinct(tags).flatMap(
    (tag) => unlessRefused(notes, 'A tag is left out', () => toFacts({ tags: [tag] }).tags) ?? [],
  );
  if (valid.length > LIMITS.tagsPerAsset)
    notes.push(untranslated(`Only its first ${LIMITS.tagsPerAsset} tags are kept.`));
  return {
    ...toFacts({
      description: description && cut(description, LIMITS.descriptionBytes, 'description', notes),
      tags: valid.slice(0, LIMITS.tagsPerAsset),
      docs: docs && cut(docs, LIMITS.docsBytes, 'doc_md', notes),
    }),
    ...unlessRefused(notes, 'Its owner is left out', () => toFacts({ owner: named.join(', ') || undefined })),
  };
}

function cut(text: string, bytes: number, what: string, notes: Note[]): string {
  if (sizeOf(text) <= bytes) return text;
  notes.push(untranslated(`Its ${what} is cut short, to fit in ${formatBytes(bytes)}.`));
  let kept = text.slice(0, bytes);
  while (sizeOf(`${kept}…`) > bytes) kept = kept.slice(0, Math.floor(kept.length * 0.95));
  return `${kept.replace(/\p{Cs}$/u, '')}…`;
}
