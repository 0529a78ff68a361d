import pMap from 'p-map';
import type { DagHistory, PastRun } from '../../core/airflow/history.js';
import { groupBy } from '../../core/base/groups.js';
import { TidegateError } from '../../model/base/errors.js';
import { isRecord } from '../../model/base/json.js';
import { iso } from '../../model/base/time.js';
import type { Airflow } from '../client/airflow.js';
import { eventsSince } from '../client/events.js';
import { type AssetIndex, indexAssets } from '../import/assets.js';
import { leavesIn, toCondition } from '../import/condition.js';
import { DEFAULT_ACTIVE_RUNS } from '../import/describe.js';
import type { AirflowDag, Inventory, LeftOut } from '../import/inventory.js';
import { REQUESTS_AT_ONCE } from '../import/read.js';
import { splitSummary } from '../import/schedule.js';
import { compareDag, type DagComparison, notReplayed } from './comparison.js';
import { queuedAssets, runsSince } from './records.js';
import type { ReplayedDag } from './replay.js';

export interface Comparison {
  airflow: { url: string; version: string };
  since: string;
  until: string;
  /** How many events of any asset Airflow has in that time, and how many of them its API fails to list. */
  events: { all: number; unlisted: number };
  /** The DAGs that run on assets. */
  dags: DagComparison[];
  /** The DAGs that could not be read, which may run on assets too. */
  leftOut: LeftOut[];
}

interface Consumer extends ReplayedDag {
  isPaused: boolean;
  /** The URI of each input, by its id in Airflow. */
  inputs: Map<number, string>;
}

interface Event {
  id: number;
  assetId: number;
  uri: string | null;
  at: number;
  /** The id of the run that took it, by DAG. */
  runs: Map<string, string>;
}

/** Replays Airflow's events since `since` for each DAG of the inventory that runs on assets. It sends only GETs. */
export async function compareAirflow(airflow: Airflow, inventory: Inventory, since: number): Promise<Comparison> {
  const assets = indexAssets(inventory.assets);
  const found = inventory.dags
    .filter((dag) => splitSummary(dag.timetable).assets)
    .map((dag) => toConsumer(dag, assets));
  const consumers = found.filter((dag) => 'inputs' in dag);
  const each = <T>(work: (dag: string) => Promise<T>): Promise<T[]> =>
    pMap(consumers, ({ id }) => work(id), { concurrency: REQUESTS_AT_ONCE });

  // Airflow goes on meanwhile. In this order, whatever a run or a queue leaves out had really been left out by `until`.
  const until = Date.now();
  const queues = await each((dag) => queuedAssets(airflow, dag));
  const runs = await each((dag) => runsSince(airflow, dag, since));
  const { events, counts } = await readEvents(airflow, since, until);

  const byAsset = groupBy(events, ({ assetId }) => assetId);
  const changes = lastChanges(consumers, events);
  const compared = consumers.map((dag, index): DagComparison => {
    const from = Math.max(since, (changes.get(dag.id) ?? 0) + 1);
    const own = [...dag.inputs.keys()].flatMap((id) => byAsset.get(id) ?? []).filter(({ at }) => at >= from);
    const history = historyOf(dag, own, runs[index] as PastRun[], queues[index] as Set<unknown>);
    const comparison = compareDag(dag, history, from, until);
    if (from > since)
      comparison.unknown.push(`It ran on other assets up to ${iso(from - 1)}, so only the time since is replayed.`);
    if (dag.isPaused) comparison.unknown.push('It is paused now, and Airflow does not say since when.');
    return comparison;
  });
  return {
    airflow: { url: airflow.base, version: inventory.version },
    since: iso(since),
    until: iso(until),
    events: counts,
    dags: [...compared, ...found.filter((dag) => 'replayed' in dag)],
    leftOut: inventory.leftOut,
  };
}

function toConsumer(dag: AirflowDag, assets: AssetIndex): Consumer | DagComparison {
  const { id, expression, maxActiveRuns = DEFAULT_ACTIVE_RUNS } = dag;
  if (hasReference(expression))
    return notReplayed(id, 'it waits for an Asset.ref, whose events Airflow does not record with a run.');
  let on: Consumer['on'];
  try {
    on = toCondition(expression, assets, []);
  } catch (error) {
    if (!(error instanceof TidegateError)) throw error;
    return notReplayed(id, error.message);
  }
  const inputs = new Map<number, string>();
  for (const leaf of leavesIn(on)) {
    if (leaf.kind === 'alias')
      return notReplayed(id, "it waits for an alias, and Airflow's API does not say which events went through one.");
    const [first, second] = assets.byUri.get(leaf.uri)?.airflowIds ?? [];
    if (second !== undefined) return notReplayed(id, 'it waits for an asset that shares its URI with another.');
    if (first !== undefined) inputs.set(first, leaf.uri);
  }
  return { id, on, maxActiveRuns, isPaused: dag.paused, inputs };
}

function hasReference(part: unknown): boolean {
  if (Array.isArray(part)) return part.some(hasReference);
  return isRecord(part) && ('asset_ref' in part || hasReference(part.all ?? part.any));
}

async function readEvents(
  airflow: Airflow,
  since: number,
  until: number,
): Promise<{ events: Event[]; counts: Comparison['events'] }> {
  const events: Event[] = [];
  let unlisted = 0;
  for await (const page of eventsSince(airflow, { since: since * 1000, until: until * 1000 + 999 })) {
    for (const row of page) {
      if (!row) unlisted++;
      else {
        const runs = new Map(row.createdRuns.map(({ dag, run }) => [dag, run]));
        events.push({ id: row.id, assetId: row.assetId, uri: row.uri, at: Math.floor(row.micros / 1000), runs });
      }
    }
  }
  return { events, counts: { all: events.length + unlisted, unlisted } };
}

/** For each DAG whose condition has changed, the time of the last event of the last run that took a former input. */
function lastChanges(consumers: Consumer[], events: Event[]): Map<string, number> {
  const inputsOf = new Map(consumers.map(({ id, inputs }) => [id, inputs]));
  const formerRuns = new Map<string, string>();
  const changes = new Map<string, number>();
  for (const { assetId, at, runs } of events) {
    for (const [dag, run] of runs) {
      if (inputsOf.get(dag)?.has(assetId) === false) formerRuns.set(dag, run);
      if (formerRuns.get(dag) === run) changes.set(dag, at);
    }
  }
  return changes;
}

function historyOf({ id: dag, inputs }: Consumer, events: Event[], runs: PastRun[], queue: Set<unknown>): DagHistory {
  const known = new Set(runs.map(({ id }) => id));
  return {
    runs,
    events: events
      .sort((a, b) => a.at - b.at || a.id - b.id)
      .map(({ id, assetId, uri, at, runs: takers }) => {
        const run = takers.get(dag);
        // A run that is not known was created after the runs had been read.
        const isTaken = run !== undefined && known.has(run);
        const isQueued = (run !== undefined && !isTaken) || queue.has(assetId) || queue.has(uri);
        return { id, asset: inputs.get(assetId) as string, at, run: isTaken ? run : undefined, isQueued };
      }),
  };
}
