import type { TaskOptions } from '../../../define/tasks/options.js';
import type { Declared, Dynamic, Mappable, Needs } from '../../../define/tasks/task.js';
import { invalid, show } from '../../../model/base/errors.js';
import { AIRFLOW_DAG_ID } from '../../../model/base/ids.js';
import { isRecord, type JsonObject, toJson } from '../../../model/base/json.js';
import { LIMITS } from '../../../model/base/limits.js';
import { oneOf } from '../../../model/base/parse.js';
import { type Instant, iso, toInstant } from '../../../model/base/time.js';
import { flag, maybe, text, withDefault } from '../fields.js';
import type { Kind } from '../kind.js';

export interface AirflowTaskOptions<N extends Needs = [], M extends Mappable = undefined, Params = unknown>
  extends TaskOptions<N, M> {
  /** The name of a connection that holds Airflow's URL, with a login or a token. */
  connection: string;
  /** The id of the DAG in Airflow. */
  dag: Dynamic<string, N, M, Params>;
  /** The conf of Airflow's run. By default, this run's params. */
  conf?: Dynamic<Record<string, unknown>, N, M, Params>;
  /** By default, that of this run's tick or time partition. Null takes no date, so that several tasks can run one DAG. */
  logicalDate?: Dynamic<Instant | null | undefined, N, M, Params>;
  /** False leaves the triggering events out of the conf. */
  events?: boolean;
  /** What to do if something other than this task has run the logical date in Airflow. `'fail'` by default. */
  existingRun?: 'fail' | 'repeat';
  /** True runs the DAG although Airflow also starts it on a schedule of its own. */
  keepSchedule?: boolean;
}

export interface AirflowSettings {
  connection: string;
  dag: string;
  conf: JsonObject | undefined;
  logicalDate: string | null | undefined;
  events: boolean;
  existingRun: 'fail' | 'repeat';
  keepSchedule: boolean;
}

export type PlainAirflow = AirflowSettings & { conf: JsonObject };

export const airflow: Kind<AirflowSettings, PlainAirflow> = {
  fields: {
    connection: toConnectionName,
    dag: toDagId,
    conf: maybe(toConf),
    logicalDate: (value, name) => (value === undefined || value === null ? value : iso(toInstant(value, name))),
    events: withDefault(flag, true),
    existingRun: (value, name) => oneOf(value ?? 'fail', name, ['fail', 'repeat']),
    keepSchedule: flag,
  },
  dynamic: ['dag', 'conf', 'logicalDate'],
  plain(settings, options, { params, index }) {
    // The items of a mapped task cannot all have one date in one DAG.
    const sharesDag = index !== null && typeof options.dag === 'string';
    const logicalDate = sharesDag ? (settings.logicalDate ?? null) : settings.logicalDate;
    return { ...settings, logicalDate, conf: settings.conf ?? toConf(params, 'params') };
  },
};

function toConnectionName(value: unknown, name: string): string {
  if (typeof value === 'string' && value.includes('://'))
    throw invalid(`${name} must be a name, such as "airflow", and not a URL. Put the URL in TIDEGATE_CONN_AIRFLOW.`);
  return text(250)(value, name);
}

function toDagId(value: unknown, name: string): string {
  const id = text(250)(value, name);
  if (AIRFLOW_DAG_ID.test(id)) return id;
  throw invalid(`${name} must be the id of a DAG in Airflow, of letters, digits, "_", "." and "-", got ${show(id)}.`);
}

function toConf(value: unknown, name: string): JsonObject {
  if (!isRecord(value)) throw invalid(`${name} must be an object, as in { region: 'eu' }, got ${show(value)}.`);
  if ('tidegate' in value) throw invalid(`${name} has the key "tidegate", which the task adds itself. Rename it.`);
  return toJson(value, name, LIMITS.airflowConfBytes) as JsonObject;
}

declare module '../../../define/tasks/builder.js' {
  interface DagBuilder<Params> {
    /**
     * Runs a DAG in Airflow, and waits for it with no slot. `id` is the run's id there.
     *
     * @example
     * d.airflow('export', { connection: 'airflow', dag: 'legacy_export' });
     */
    airflow<N extends Needs = [], M extends Mappable = undefined>(
      id: string,
      options: AirflowTaskOptions<N, M, Params>,
    ): Declared<{ id: string; link: string }, M>;
  }
}
