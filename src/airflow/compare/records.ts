import { z } from 'zod';
import type { PastRun } from '../../core/airflow/history.js';
import { iso } from '../../model/base/time.js';
import { type Airflow, at } from '../client/airflow.js';
import { ifMissing } from '../client/errors.js';

const instant = z.iso.datetime({ offset: true }).transform(Date.parse);
const maybeInstant = instant.nullish().transform((time) => time ?? undefined);

const CAUSES: Record<string, PastRun['cause']> = {
  asset_triggered: 'assets',
  dataset_triggered: 'assets',
  backfill: 'backfill',
};

/** Airflow 2 has no `run_after`, for which a run on datasets has its logical date, and does not show `queued_at`. */
const runSchema = z
  .object({
    dag_run_id: z.string(),
    run_type: z.string(),
    state: z.string(),
    run_after: maybeInstant,
    logical_date: maybeInstant,
    queued_at: maybeInstant,
    start_date: maybeInstant,
    end_date: maybeInstant,
  })
  .transform((row): PastRun => {
    const dueAt = row.run_after ?? row.logical_date ?? 0;
    const createdAt = row.queued_at ?? row.start_date ?? dueAt;
    const hasEnded = row.state === 'success' || row.state === 'failed';
    return {
      id: row.dag_run_id,
      cause: CAUSES[row.run_type] ?? 'other',
      dueAt,
      createdAt,
      startedAt: row.start_date,
      endedAt: hasEnded ? (row.end_date ?? row.start_date ?? createdAt) : undefined,
    };
  });

/** A DAG's runs that were active at `since`, or have begun after it. */
export function runsSince(airflow: Airflow, dag: string, since: number): Promise<PastRun[]> {
  const query = { updated_at_gte: iso(since), order_by: 'id' };
  return airflow.all(at`/dags/${dag}/dagRuns`, 'dag_runs', runSchema, { query });
}

const queueSchema = z.object({
  queued_events: z.array(z.object({ asset_id: z.int().optional(), uri: z.string().optional() })),
});

/** The assets that count towards a DAG's next run: their ids, or in Airflow 2 their URIs. */
export async function queuedAssets(airflow: Airflow, dag: string): Promise<Set<number | string | undefined>> {
  const { api } = await airflow.about();
  const path = api === 'v2' ? at`/dags/${dag}/assets/queuedEvents` : at`/dags/${dag}/datasets/queuedEvent`;
  // An empty queue is a 404.
  const queue = await airflow.get(path, queueSchema).catch(ifMissing);
  return new Set(queue?.queued_events.map((each) => each.asset_id ?? each.uri));
}
