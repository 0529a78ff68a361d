import pTimeout from 'p-timeout';
import { z } from 'zod';
import type { JsonObject } from '../../model/base/json.js';
import { SECOND } from '../../model/base/time.js';
import { type Airflow, at, type CallOptions, PAGE_SIZE } from './airflow.js';
import { airflowFailureOf } from './errors.js';
import { Turns } from './turns.js';

// The calls with which a task starts, follows and stops a run in Airflow.

const CALLS_AT_ONCE = 4;
const NO_SCHEDULE = 'Never, external triggers only';
const ACTIVE = ['queued', 'running'];

const text = z.string().nullish();
const runSchema = z.object({
  dag_id: z.string(),
  dag_run_id: z.string(),
  state: z.string(),
  logical_date: text,
  data_interval_start: text,
  data_interval_end: text,
  end_date: text,
  conf: z.record(z.string(), z.unknown()).nullish(),
});
export type DagRun = z.infer<typeof runSchema>;

const dagSchema = z.object({
  is_paused: z.boolean().nullish(),
  has_import_errors: z.boolean().nullish(),
  // Airflow 3 has the first of each pair, and Airflow 2 the second.
  is_stale: z.boolean().nullish(),
  is_active: z.boolean().nullish(),
  timetable_summary: text,
  timetable_description: text,
  schedule_interval: z.object({ value: z.unknown().optional() }).nullish(),
});

export interface DagStatus {
  isPaused: boolean;
  hasImportErrors: boolean;
  /** Its file no longer defines it. */
  isStale: boolean;
  /** Set if Airflow starts runs of it by itself, at times or on assets. */
  schedule?: string;
}

const taskSchema = z.object({
  task_id: z.string(),
  map_index: z.int().nullish(),
  try_number: z.int(),
  state: text,
  end_date: text,
});
export type TaskInstance = z.infer<typeof taskSchema>;

export interface NewRun {
  dag_run_id: string;
  logical_date: string | null;
  data_interval_start?: string;
  data_interval_end?: string;
  conf: JsonObject;
  note: string;
}

export function isActive({ state }: Pick<DagRun, 'state'>): boolean {
  return ACTIVE.includes(state);
}

/** A proxy in front of an Airflow that is restarting may answer 404 too, but not in Airflow's words. */
function ifGone(error: unknown): undefined {
  const failure = airflowFailureOf(error);
  if (failure?.status === 404 && failure.detail !== undefined) return undefined;
  if (failure?.status === 404) failure.transient = true;
  throw error;
}

/** The runs of one Airflow. However many tasks use it, it makes only a few calls at once. */
export class DagRuns {
  private readonly turns = new Turns(CALLS_AT_ONCE);
  private readonly dags = new Map<string, Promise<DagStatus | undefined>>();

  constructor(readonly airflow: Airflow) {}

  /** Tasks that ask within a second share the answer. Undefined if Airflow has no such DAG. */
  dag(id: string, signal: AbortSignal): Promise<DagStatus | undefined> {
    let status = this.dags.get(id);
    if (!status) {
      status = this.get(at`/dags/${id}`, dagSchema, {}).then(statusOf, ifGone);
      const forget = (): unknown => setTimeout(() => this.dags.delete(id), SECOND).unref();
      this.dags.set(id, status);
      status.then(forget, () => this.dags.delete(id));
    }
    return pTimeout(status, { milliseconds: Number.POSITIVE_INFINITY, signal });
  }

  read(dag: string, id: string, signal: AbortSignal): Promise<DagRun | undefined> {
    return this.get(at`/dags/${dag}/dagRuns/${id}`, runSchema, { signal }).catch(ifGone);
  }

  /** The run that has this logical date. Airflow allows only one. */
  async onDate(dag: string, date: string, signal: AbortSignal): Promise<DagRun | undefined> {
    const name = (await this.airflow.about({ signal })).api === 'v2' ? 'logical_date' : 'execution_date';
    const query = { [`${name}_gte`]: date, [`${name}_lte`]: date };
    const list = z.object({ dag_runs: z.array(runSchema) });
    const { dag_runs: runs } = await this.get(at`/dags/${dag}/dagRuns`, list, { query, signal });
    return runs.find((run) => Date.parse(run.logical_date ?? '') === Date.parse(date));
  }

  /** The queued and running runs of these DAGs. One that changes between two pages may be missing. */
  async active(dags: string[]): Promise<DagRun[]> {
    const list = z.object({ dag_runs: z.array(runSchema), total_entries: z.int() });
    const runs: DagRun[] = [];
    for (;;) {
      const body = { dag_ids: dags, states: ACTIVE, page_limit: PAGE_SIZE, page_offset: runs.length };
      const page = await this.airflow.send('POST', '/dags/~/dagRuns/list', body, list, { repeatable: true });
      if (runs.push(...page.dag_runs) >= page.total_entries || page.dag_runs.length === 0) return runs;
    }
  }

  /** Airflow answers 409 if it has a run of that id, or of that logical date. */
  create(dag: string, run: NewRun, signal: AbortSignal): Promise<unknown> {
    return this.send('POST', at`/dags/${dag}/dagRuns`, run, signal, true);
  }

  /** Has all the tasks of a run done again. A repeat could have them done twice, so none is sent. */
  clear(dag: string, id: string, signal: AbortSignal): Promise<unknown> {
    return this.send('POST', at`/dags/${dag}/dagRuns/${id}/clear`, { dry_run: false }, signal, false);
  }

  /** Airflow fails the tasks that are running, skips those that are not, and still runs the teardowns. */
  markFailed(dag: string, id: string, signal: AbortSignal): Promise<unknown> {
    return this.send('PATCH', at`/dags/${dag}/dagRuns/${id}`, { state: 'failed' }, signal, true).catch(ifGone);
  }

  /** The first few of a run's task instances, or of those in one state, and how many there are. */
  async tasks(
    dag: string,
    id: string,
    query: { state?: string; limit: number },
    signal: AbortSignal,
  ): Promise<{ first: TaskInstance[]; total: number }> {
    const list = z.object({ task_instances: z.array(taskSchema), total_entries: z.int() });
    const page = await this.get(at`/dags/${dag}/dagRuns/${id}/taskInstances`, list, { query, signal });
    return { first: page.task_instances, total: page.total_entries };
  }

  get<T>(path: string, schema: z.ZodType<T>, options: CallOptions): Promise<T> {
    return this.turns.take(() => this.airflow.get(path, schema, options), options.signal);
  }

  private send(
    method: string,
    path: string,
    body: unknown,
    signal: AbortSignal,
    repeatable: boolean,
  ): Promise<unknown> {
    return this.turns.take(() => this.airflow.send(method, path, body, z.unknown(), { signal, repeatable }), signal);
  }
}

function statusOf(dag: z.infer<typeof dagSchema>): DagStatus {
  const { timetable_summary: summary, timetable_description: description, schedule_interval: interval } = dag;
  const described = description && description !== NO_SCHEDULE ? description : undefined;
  const ofAirflow2 = interval ? (typeof interval.value === 'string' ? interval.value : 'an interval') : undefined;
  return {
    isPaused: dag.is_paused === true,
    hasImportErrors: dag.has_import_errors === true,
    isStale: dag.is_stale === true || dag.is_active === false,
    schedule: summary ?? ofAirflow2 ?? described,
  };
}
