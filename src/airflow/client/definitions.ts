import { z } from 'zod';
import type { JsonObject } from '../../model/base/json.js';
import { jsonObjectSchema } from '../../model/base/parse.js';
import { parseInstant, SECOND } from '../../model/base/time.js';
import { type Airflow, at } from './airflow.js';

/** A DAG as Airflow's list has it. */
export interface ListedDag {
  id: string;
  tags: string[];
  /** Its file no longer declares it, or fails to load. */
  stale: boolean;
}

/** The earliest and the latest logical date, where there is one. */
export interface Bounds {
  start?: number;
  end?: number;
}

/** What Airflow's API says of a DAG, alike for both versions. */
export interface DagDetails extends Bounds {
  id: string;
  file: string;
  /** What its source is asked for by. */
  sourceKey: string;
  paused: boolean;
  description?: string;
  docs?: string;
  owners: string[];
  tags: string[];
  /** The summary of its timetable: a cron, a Python timedelta, `Asset or …`, or anything that a plugin likes. */
  timetable?: string;
  /** Airflow's default zone. The API gives it for each DAG, whatever the DAG's own zone is. */
  defaultZone: string;
  /** The data interval of the next scheduled run. */
  next?: { start: number; end: number };
  /** The condition on assets, as Airflow writes it. */
  expression?: unknown;
  catchup: boolean;
  maxActiveRuns?: number;
  /** After so many failed runs in a row, Airflow pauses it. */
  pausedAfterFailures?: number;
  params: Record<string, unknown>;
}

export interface AirflowAsset {
  id: number;
  uri: string;
  name: string;
  group?: string;
  extra: JsonObject;
  /** The ids of the DAGs that have it as an outlet. */
  producers: string[];
  /** The aliases through which it has had an event. */
  aliases: string[];
}

/** Null and a missing field both read as undefined. */
function maybe<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

const instant = maybe(z.string().transform(parseInstant).pipe(z.number()));
const names = maybe(z.array(z.object({ name: z.string() }))).transform((list = []) => list.map(({ name }) => name));

const listedSchema = z.object({
  dag_id: z.string(),
  tags: names,
  is_stale: maybe(z.boolean()),
  is_active: maybe(z.boolean()),
});

export async function listDags(airflow: Airflow): Promise<ListedDag[]> {
  const all = (await airflow.about()).api === 'v2' ? { exclude_stale: false } : { only_active: false };
  const rows = await airflow.all('/dags', 'dags', listedSchema, { query: { ...all, order_by: 'dag_id' } });
  return rows.map((row) => ({ id: row.dag_id, tags: row.tags, stale: row.is_stale ?? row.is_active === false }));
}

const intervalSchema = z.looseObject({ __type: z.string(), value: maybe(z.string()) });

const detailsSchema = z.object({
  dag_id: z.string(),
  fileloc: z.string(),
  file_token: maybe(z.string()),
  is_paused: maybe(z.boolean()),
  description: maybe(z.string()),
  doc_md: maybe(z.string()),
  owners: maybe(z.array(z.string())),
  tags: names,
  timetable_summary: maybe(z.string()),
  schedule_interval: maybe(intervalSchema),
  timezone: maybe(z.string()),
  start_date: instant,
  end_date: instant,
  next_dagrun_data_interval_start: instant,
  next_dagrun_data_interval_end: instant,
  asset_expression: maybe(z.unknown()),
  dataset_expression: maybe(z.unknown()),
  catchup: maybe(z.boolean()),
  max_active_runs: maybe(z.int()),
  max_consecutive_failed_dag_runs: maybe(z.int()),
  params: maybe(jsonObjectSchema()),
});

export async function dagDetails(airflow: Airflow, id: string): Promise<DagDetails> {
  const { api } = await airflow.about();
  const dag = await airflow.get(at`/dags/${id}/details`, detailsSchema);
  const [start, end] = [dag.next_dagrun_data_interval_start, dag.next_dagrun_data_interval_end];
  return {
    id,
    file: dag.fileloc,
    sourceKey: api === 'v2' ? id : (dag.file_token ?? id),
    paused: dag.is_paused ?? false,
    description: dag.description,
    docs: dag.doc_md,
    owners: dag.owners ?? [],
    tags: dag.tags,
    timetable: dag.timetable_summary ?? (dag.schedule_interval && summaryOf(dag.schedule_interval)),
    defaultZone: dag.timezone?.replace(/^Timezone\('(.*)'\)$/, '$1') ?? 'UTC',
    start: dag.start_date,
    end: dag.end_date,
    next: start === undefined || end === undefined ? undefined : { start, end },
    expression: dag.asset_expression ?? dag.dataset_expression,
    catchup: dag.catchup ?? false,
    maxActiveRuns: dag.max_active_runs,
    pausedAfterFailures: dag.max_consecutive_failed_dag_runs || undefined,
    params: dag.params ?? {},
  };
}

/** Airflow 2's `schedule_interval` in the words of Airflow 3, where a timedelta reads as this relativedelta does. */
function summaryOf({ __type, value, ...fields }: z.infer<typeof intervalSchema>): string | undefined {
  if (__type === 'CronExpression') return value?.replace(/^Dataset(?=$| or )/, 'Asset');
  const given = Object.entries(fields).filter(([name, count]) => count !== null && (count !== 0 || !/s$/.test(name)));
  return `relativedelta(${given.map(([name, count]) => `${name}=${count}`).join(', ')})`;
}

/** The dates of each task, which `default_args` may have set in place of the DAG's. */
export async function taskBounds(airflow: Airflow, id: string): Promise<Bounds[]> {
  const schema = z.object({ tasks: z.array(z.object({ start_date: instant, end_date: instant })) });
  const { tasks } = await airflow.get(at`/dags/${id}/tasks`, schema);
  return tasks.map((task) => ({ start: task.start_date, end: task.end_date }));
}

/** The text of the Python file that declares a DAG. */
export async function dagSource(airflow: Airflow, { sourceKey }: DagDetails): Promise<string | undefined> {
  const schema = z.object({ content: maybe(z.string()) });
  return (await airflow.get(at`/dagSources/${sourceKey}`, schema, { retryFor: 10 * SECOND })).content;
}

const assetSchema = z.object({
  id: z.int(),
  uri: z.string(),
  name: maybe(z.string()),
  group: maybe(z.string()),
  extra: maybe(jsonObjectSchema()),
  producing_tasks: maybe(z.array(z.object({ dag_id: z.string() }))),
  aliases: names,
});

export async function listAssets(airflow: Airflow): Promise<AirflowAsset[]> {
  const key = (await airflow.about()).api === 'v2' ? 'assets' : 'datasets';
  const rows = await airflow.all(`/${key}`, key, assetSchema, { query: { order_by: 'id' } });
  return rows.map(({ id, uri, name = uri, group, extra = {}, producing_tasks = [], aliases }) => ({
    id,
    uri,
    name,
    group,
    extra,
    producers: producing_tasks.map((task) => task.dag_id),
    aliases,
  }));
}

/** The names of the files that Airflow has failed to load. */
export async function listBrokenFiles(airflow: Airflow): Promise<string[]> {
  const rows = await airflow.all('/importErrors', 'import_errors', z.object({ filename: maybe(z.string()) }));
  return rows.flatMap(({ filename }) => filename ?? []);
}
