import pMap from 'p-map';
import { awaitedProducers, type ProducerState, withProducers } from '../../core/dags/explain/producers.js';
import { mayWait, type QueuedAttempt, queuedAttempts } from '../../core/dags/explain/queued.js';
import { ownQueue, queuesOf } from '../../core/dags/explain/queues.js';
import { type RunWaits, runsToAsk, withRunHolds } from '../../core/dags/explain/run-holds.js';
import { expectedInputs, withStaleInputs } from '../../core/dags/explain/stale-inputs.js';
import { withWatchers } from '../../core/dags/explain/watchers.js';
import type { AssetDescription } from '../../model/assets/views.js';
import { dagWorkflowId, projectQueue, runWorkflowId } from '../../model/base/ids.js';
import type { DagSpec } from '../../model/dags/spec.js';
import type { DagDescription, Why } from '../../model/dags/views.js';
import { QUERY } from '../../model/engine/messages.js';
import type { AssetGlance } from '../../model/engine/views.js';
import { type TemporalConnection, unlessGone } from '../../temporal/connection.js';
import type { CatalogStore } from '../deploy/catalog.js';
import { pendingIn, servedAmong } from '../runs/queues.js';
import { findInfo, planOf } from '../runs/runs.js';
import { lastWatchedEvents, watchersOf } from '../watchers/why.js';
import { readSummaries } from './overview.js';

const MOST_ASKED = 20;

/**
 * Adds what the DAG's own workflow cannot know: the state of its producers, queues that are full or have no worker,
 * watchers in trouble, stale inputs, and what tasks wait for.
 */
export async function completeWhy(
  temporal: TemporalConnection,
  store: CatalogStore,
  why: Why,
  spec: DagSpec,
  projects?: string[],
): Promise<Why> {
  const index = await store.using((current) => current);
  const stateOf = async (id: string): Promise<[string, ProducerState | undefined]> => [
    id,
    await unlessGone(temporal.ask<DagDescription>(dagWorkflowId(id), QUERY.status)),
  ];
  const producers = await pMap(awaitedProducers(index, spec, why), stateOf, { concurrency: 8 });
  const needed = queuesOf(spec);
  const isNeededServed = await servedAmong(temporal, needed);
  const asked = isNeededServed(ownQueue(spec.project)) ? runsToAsk(why.active) : [];
  const runs = await Promise.all(asked.map((run) => waitsIn(temporal, spec, run)));
  // A run that began before a deploy may use a queue that the DAG no longer does.
  const former = new Map(runs.flatMap(({ queued }) => queued.map(({ queue }) => [queue.key, queue])));
  for (const { key } of needed) former.delete(key);
  const isFormerServed = await servedAmong(temporal, [...former.values()]);
  const [watchers, lastEvents] = await Promise.all([
    watchersOf(temporal, store, index, { dag: spec.id, missing: why.missing, projects }),
    lastWatchedEvents(temporal, index, spec, why.missing),
  ]);
  const isServed: typeof isNeededServed = (queue) => isNeededServed(queue) && isFormerServed(queue);
  const held = withRunHolds(withWatchers(why, watchers, lastEvents), needed, runs, isServed, Date.now());
  const describe = (log: string): Promise<AssetDescription | undefined> =>
    unlessGone(temporal.ask<AssetDescription>(log, QUERY.status));
  const expected = await pMap(await likeliestStale(temporal, expectedInputs(index, spec, why)), describe, {
    concurrency: 8,
  });
  return withStaleInputs(withProducers(held, index, spec, new Map(producers)), expected);
}

/** Of many logs, only those are asked that have reported being stale. */
async function likeliestStale(temporal: TemporalConnection, logs: string[]): Promise<string[]> {
  if (logs.length <= MOST_ASKED) return logs;
  const summaries = await readSummaries(temporal);
  return logs.filter((log) => (summaries.get(log)?.glance as AssetGlance | undefined)?.stale).slice(0, MOST_ASKED);
}

/** A run that is just starting or ending has nothing to add. */
async function waitsIn(temporal: TemporalConnection, { id, project }: DagSpec, run: string): Promise<RunWaits> {
  const options = { queue: projectQueue(project), timeout: 2000 };
  const [lines, queued] = await Promise.all([
    temporal.ask<string[]>(runWorkflowId(id, run), QUERY.why, null, options).catch(() => []),
    queuedIn(temporal, id, run).catch(() => []),
  ]);
  return { run, lines, queued };
}

async function queuedIn(temporal: TemporalConnection, dag: string, run: string): Promise<QueuedAttempt[]> {
  const info = await findInfo(temporal, dag, run);
  const pending = pendingIn(info);
  return info && mayWait(pending) ? queuedAttempts(await planOf(temporal, info), pending) : [];
}
