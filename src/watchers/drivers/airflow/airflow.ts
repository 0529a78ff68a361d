import { normaliseName } from '../../../model/assets/uri.js';
import { invalid, show, within } from '../../../model/base/errors.js';
import type { JsonObject } from '../../../model/base/json.js';
import { checkOptions } from '../../../model/base/parse.js';
import { type Duration, type Instant, toInstant, toMillis } from '../../../model/base/time.js';
import { type Origin, WATCH, type Watch } from '../../../model/watchers/source.js';
import { SOURCE_OPTIONS, type Source, type SourceOptions, source } from '../../source.js';
import type { AssetChoices } from './assets.js';
import type { AirflowFields } from './messages.js';

export interface AirflowOptions extends SourceOptions {
  /** The name of the connection that holds Airflow's URL, with a login or a token. */
  connection: string;
  /** Also sends Airflow each event of the asset that did not come from Airflow. */
  send?: boolean;
  /** Where the mirror begins: a time, or how long before the deploy. By default it begins at the deploy. */
  since?: Instant | Duration;
  /** The asset's URI or name in Airflow, if that is not its URI here. */
  uri?: string;
  /** The wait between polls. 5 seconds by default. Of the assets that share a watcher, the shortest counts. */
  interval?: Duration;
}

const OPTIONS = [...SOURCE_OPTIONS, 'connection', 'send', 'since', 'uri', 'interval'] as const;

/**
 * Mirrors the events that an asset of the same URI has in Airflow. All the assets of one connection share one poll.
 *
 * @example
 * asset('s3://shop/orders', { watch: airflow({ connection: 'airflow' }) });
 */
export function airflow(options: AirflowOptions): Source<AirflowFields> {
  const { connection, name, queue } = within('airflow()', () => checkOptions(options ?? {}, OPTIONS));
  // The value is not shown, since a URL here may hold a password.
  if (typeof connection !== 'string' || connection.trim() === '' || connection.includes('://'))
    throw invalid(
      `airflow() needs the name of a connection that holds Airflow's URL, as in { connection: 'airflow' }.`,
    );
  const choices = within('airflow()', () => toChoices(options));
  const shared = source<AirflowFields>({
    name: name ?? `airflow:${connection}`,
    queue,
    settings: { airflow: connection },
    map: extraOf,
    async *read(context) {
      // A definitions file loads no more than it needs.
      yield* (await import('./reader.js')).readAirflow(connection, context);
    },
  });
  const own = <Extra>(watch: Watch<Extra>): Watch<Extra> => ({
    [WATCH]: { ...watch[WATCH], choices: choices as JsonObject, sends: choices.send, originOf },
  });
  return { ...own(shared), name: shared.name, map: (map) => own(shared.map(map)) };
}

function extraOf(message: { json(): JsonObject }): { extra: JsonObject } {
  return { extra: message.json() };
}

function originOf(message: object): Origin {
  const { event, at, dag, task, run, index } = message as AirflowFields;
  const producer = dag !== null && task !== null && run !== null && { dag, task, run };
  return { at, idPrefix: 'airflow', airflow: { event, ...producer, ...(index !== null && { index }) } };
}

function toChoices({ send = false, since, uri, interval }: AirflowOptions): AssetChoices {
  if (typeof send !== 'boolean') throw invalid(`send must be true or false, got ${show(send)}.`);
  const isTime = since instanceof Date || /^\s*\d{4}-/.test(String(since));
  return {
    ...(send && { send }),
    ...(since !== undefined && (isTime ? { since: toInstant(since, 'since') } : { back: toMillis(since, 'since') })),
    ...(uri !== undefined && { uri: normaliseName(uri, 'uri') }),
    ...(interval !== undefined && { interval: toMillis(interval, 'interval') }),
  };
}
