import pMap from 'p-map';
import { invalid, messageOf, show, suggest } from '../../model/base/errors.js';
import { AIRFLOW_DAG_ID } from '../../model/base/ids.js';
import type { Airflow } from '../client/airflow.js';
import {
  type DagDetails,
  dagDetails,
  dagSource,
  type ListedDag,
  listAssets,
  listBrokenFiles,
  listDags,
  taskBounds,
} from '../client/definitions.js';
import { airflowFailureOf } from '../client/errors.js';
import { isBadToken } from '../client/session.js';
import { type AirflowDag, distinct, type Inventory, type LeftOut } from './inventory.js';
import { type Declarations, scanSource } from './python/declarations.js';
import { splitSummary } from './schedule.js';

/** A DAG is chosen if it has one of the ids or one of the tags. With neither, all are. */
export interface Selection {
  dags?: string[];
  tags?: string[];
}

/** Few enough for an Airflow that is in use. */
export const REQUESTS_AT_ONCE = 4;

/** Reads Airflow's DAGs and assets. It sends nothing but GETs, after the sign-in. */
export async function readAirflow(airflow: Airflow, selection: Selection = {}): Promise<Inventory> {
  const { version } = await airflow.about();
  // A DAG that is added between two pages makes the second repeat a row.
  const byId = new Map((await listDags(airflow)).map((dag) => [dag.id, dag]));
  const listed = distinct([...byId.keys()]).map((id) => byId.get(id) as ListedDag);
  const chosen = select(listed, selection);
  const sources = new Map<string, Promise<Declarations | undefined>>();
  const results = await pMap(chosen, (dag) => readDag(airflow, dag, sources), { concurrency: REQUESTS_AT_ONCE });
  return {
    version,
    ids: listed.map(({ id }) => id),
    whole: chosen === listed,
    dags: results.filter((result): result is AirflowDag => !('reason' in result)),
    leftOut: results.filter((result) => 'reason' in result),
    assets: await listAssets(airflow),
    brokenFiles: distinct((await listBrokenFiles(airflow).catch(ifWithheld)) ?? []),
  };
}

function select(listed: ListedDag[], { dags = [], tags = [] }: Selection): ListedDag[] {
  if (dags.length + tags.length === 0) return listed;
  const refuseUnknown = (wanted: string[], known: Set<string>, what: string): void => {
    const unknown = wanted.find((each) => !known.has(each));
    if (unknown === undefined) return;
    const remedy = suggest(unknown, known) || ' Check the spelling, and that this user may read it.';
    throw invalid(`Airflow has no DAG with the ${what} ${show(unknown)}.${remedy}`);
  };
  refuseUnknown(dags, new Set(listed.map(({ id }) => id)), 'id');
  refuseUnknown(tags, new Set(listed.flatMap((dag) => dag.tags)), 'tag');
  const [ids, wanted] = [new Set(dags), new Set(tags)];
  return listed.filter((dag) => ids.has(dag.id) || dag.tags.some((tag) => wanted.has(tag)));
}

async function readDag(
  airflow: Airflow,
  { id, stale }: ListedDag,
  sources: Map<string, Promise<Declarations | undefined>>,
): Promise<AirflowDag | LeftOut> {
  if (stale) return { id, reason: 'It is stale: its file is gone, no longer declares it, or fails to load.' };
  if (!AIRFLOW_DAG_ID.test(id)) return { id, reason: "Airflow's API cannot run a DAG with this id." };
  let dag: DagDetails;
  let tasks: AirflowDag['tasks'];
  try {
    dag = await dagDetails(airflow, id);
    if (splitSummary(dag.timetable).time !== undefined) tasks = await taskBounds(airflow, id);
    else if (Object.keys(dag.params).length === 0) return dag;
  } catch (error) {
    // These concern one DAG. Any other failure would spoil the rest too, and so ends the import.
    if (![200, 400, 404, 500].includes(airflowFailureOf(error)?.status ?? 0)) throw error;
    return { id, reason: messageOf(error) };
  }
  const scan = (text: string | undefined): Declarations | undefined => (text ? scanSource(text) : undefined);
  if (!sources.has(dag.file)) sources.set(dag.file, dagSource(airflow, dag).catch(ifWithheld).then(scan));
  return { ...dag, tasks, declaration: (await sources.get(dag.file))?.(id) };
}

/** For `catch`: the import can do without what Airflow lacks, cannot give, or keeps from this user. */
function ifWithheld(error: unknown): undefined {
  const { status } = airflowFailureOf(error) ?? {};
  if (status === 404 || status === 500 || (status === 403 && !isBadToken(error))) return undefined;
  throw error;
}
