import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { invalid } from '../../model/base/errors.js';
import { iso, MINUTE, parseInstant, SECOND } from '../../model/base/time.js';
import { type Airflow, type CallOptions, PAGE_SIZE } from './airflow.js';
import { airflowFailureOf } from './errors.js';

/** An event of an asset, or in Airflow 2 of a dataset. */
export interface AirflowEvent {
  id: number;
  assetId: number;
  /** Null if its asset has been deleted. */
  uri: string | null;
  /** Null in Airflow 2. */
  name: string | null;
  /** Its timestamp, in microseconds since 1970, which is as fine as Airflow's. */
  micros: number;
  extra: unknown;
  /** Null unless a task made it. `index` is the item of a mapped task. */
  source: { dag: string; task: string; run: string; index?: number } | null;
  /** The runs that consumed it. */
  createdRuns: { dag: string; run: string; startedAt: string | null; state: string | null }[];
}

interface EventQuery extends Pick<CallOptions, 'signal' | 'retryFor'> {
  /** The id of the one asset to list. */
  asset?: number;
}

/**
 * Null stands for an event that Airflow counts and cannot list. Airflow 3.1 answers with status 500 for a page that
 * holds an event whose run has no start date, as while that run is queued.
 */
export type EventRow = AirflowEvent | null;

interface PageQuery extends EventQuery {
  offset: number;
  limit: number;
  newestFirst?: boolean;
  /** Airflow 2 has no such filter. */
  since?: number;
  /** For how many milliseconds an event that cannot be listed is asked for again. */
  patience?: number;
}

export function toMicros(timestamp: string): number {
  const digits = /\.(\d+)/.exec(timestamp)?.[1] ?? '';
  return parseInstant(timestamp.replace(/\.\d+/, '')) * 1000 + Number(digits.padEnd(6, '0').slice(0, 6));
}

export function microsToIso(micros: number): string {
  return iso(Math.floor(micros / 1000)).replace('Z', `${String(micros % 1000).padStart(3, '0')}Z`);
}

const text = z.string().nullish();
const eventSchema = z
  .object({
    id: z.int(),
    asset_id: z.int().optional(),
    dataset_id: z.int().optional(),
    uri: text,
    dataset_uri: text,
    name: text,
    timestamp: z.string().refine((value) => toMicros(value) >= 0, 'must be a time'),
    extra: z.unknown().optional(),
    source_dag_id: text,
    source_task_id: text,
    source_run_id: text,
    source_map_index: z.int().nullish(),
    created_dagruns: z
      .array(z.object({ dag_id: z.string(), run_id: text, dag_run_id: text, start_date: text, state: text }))
      .nullish(),
  })
  .transform((row): AirflowEvent => {
    const { source_dag_id: dag, source_task_id: task, source_run_id: run } = row;
    const index = row.source_map_index ?? -1;
    return {
      id: row.id,
      assetId: row.asset_id ?? row.dataset_id ?? 0,
      uri: row.uri ?? row.dataset_uri ?? null,
      name: row.name ?? null,
      micros: toMicros(row.timestamp),
      extra: row.extra ?? {},
      source: dag && task && run ? { dag, task, run, ...(index >= 0 && { index }) } : null,
      createdRuns: (row.created_dagruns ?? []).map((each) => ({
        dag: each.dag_id,
        run: each.run_id ?? each.dag_run_id ?? '',
        startedAt: each.start_date ?? null,
        state: each.state ?? null,
      })),
    };
  });

const pageSchemas = {
  v2: z
    .object({ asset_events: z.array(eventSchema), total_entries: z.int() })
    .transform((page) => ({ rows: page.asset_events, total: page.total_entries })),
  v1: z
    .object({ dataset_events: z.array(eventSchema), total_entries: z.int() })
    .transform((page) => ({ rows: page.dataset_events, total: page.total_entries })),
};

/** One page, in the order of timestamps. It may be shorter than `limit`. `total` counts the events of all pages. */
export async function eventPage(airflow: Airflow, page: PageQuery): Promise<{ rows: EventRow[]; total: number }> {
  const { offset, limit, newestFirst, since, asset, signal, retryFor, patience = 2 * SECOND } = page;
  const { api } = await airflow.about({ signal, retryFor });
  const query = { offset, limit, order_by: newestFirst ? '-timestamp' : 'timestamp' };
  if (api === 'v1')
    return airflow.get('/datasets/events', pageSchemas.v1, {
      query: { ...query, dataset_id: asset },
      signal,
      retryFor,
    });

  const filters = { asset_id: asset, timestamp_gte: since === undefined ? undefined : microsToIso(since) };
  const get = (size: number, retrying: number | undefined): Promise<{ rows: EventRow[]; total: number }> =>
    airflow.get('/assets/events', pageSchemas.v2, {
      query: { ...query, ...filters, limit: size },
      signal,
      retryFor: retrying,
    });
  const unless500 = (error: unknown): undefined => {
    if (airflowFailureOf(error)?.status !== 500) throw error;
  };
  const first = await get(limit, 0).catch((error: unknown) => {
    const { status, transient, retryAfter } = airflowFailureOf(error) ?? {};
    if (!transient || status === 500) return unless500(error);
    return sleep(Math.min(retryAfter ?? 0, MINUTE), undefined, { signal }).then(() =>
      get(limit, retryFor).catch(unless500),
    );
  });
  if (first) return first;
  // If this fails too, the fault is not in an event.
  const { total } = await get(0, retryFor);
  if (offset >= total) return { rows: [], total };
  if (limit > 1) return eventPage(airflow, { ...page, limit: Math.ceil(Math.min(limit, total - offset) / 4) });
  return (await get(1, patience).catch(unless500)) ?? { rows: [null], total };
}

export interface SinceQuery extends EventQuery, Pick<PageQuery, 'patience'> {
  /** In microseconds. Both ends are included. */
  since: number;
  until?: number;
}

/**
 * The events of a range of time, oldest first, a page at a time. Each that was committed before the call comes once,
 * whatever is added or cleaned meanwhile. The exception is in Airflow 2, which gives equal timestamps no order: of more
 * such events than fit a page, some can be missed.
 */
export async function* eventsSince(airflow: Airflow, query: SinceQuery): AsyncGenerator<EventRow[]> {
  const { until = Number.POSITIVE_INFINITY } = query;
  const { api } = await airflow.about(query);
  let [reached, idsThere] = [query.since, new Set<number>()];
  for await (const page of (api === 'v1' ? pagesByOffset : pagesByTime)(airflow, query)) {
    const rows: EventRow[] = [];
    for (const event of page) {
      if (event && event.micros > until) break;
      if (event && (event.micros < reached || (event.micros === reached && idsThere.has(event.id)))) continue;
      if (event && event.micros > reached) [reached, idsThere] = [event.micros, new Set()];
      if (event) idsThere.add(event.id);
      rows.push(event);
    }
    if (rows.length > 0) yield rows;
    if (page.some((event) => event && event.micros > until)) return;
  }
}

/** Each page begins at the last one's newest time, and passes over those of that time which it held. */
async function* pagesByTime(airflow: Airflow, query: SinceQuery): AsyncGenerator<EventRow[]> {
  for (let [since, offset] = [query.since, 0]; ; ) {
    const { rows, total } = await eventPage(airflow, { ...query, since, offset, limit: PAGE_SIZE });
    yield rows;
    if (rows.length === 0 || offset + rows.length >= total) return;
    const newest = rows.findLast((row) => row !== null)?.micros ?? since;
    if (newest === since) offset += rows.length;
    else [since, offset] = [newest, rows.length - rows.findIndex((row) => row?.micros === newest)];
  }
}

/**
 * Each page must begin with an event from before the time that has been reached, which proves that nothing lies
 * between. If it does not, as at first or after a clean-up has moved the offsets, it steps back.
 */
async function* pagesByOffset(airflow: Airflow, query: SinceQuery): AsyncGenerator<EventRow[]> {
  const { total } = await eventPage(airflow, { ...query, offset: 0, limit: 1, newestFirst: true });
  let [reached, step, isAmongEquals] = [query.since, PAGE_SIZE / 2, false];
  for (let offset = reached > 0 ? Math.max(total - step, 0) : 0; ; ) {
    const page = await eventPage(airflow, { ...query, offset, limit: PAGE_SIZE });
    const events = page.rows.filter((row) => row !== null).sort((a, b) => a.micros - b.micros || a.id - b.id);
    const [first, last] = [events[0], events.at(-1)];
    const isJoined = first && (first.micros < reached || (isAmongEquals && first.micros === reached));
    if (offset > 0 && !isJoined) {
      step *= 2;
      offset = Math.max(offset - step, 0);
      continue;
    }
    yield events;
    if (!last || offset + events.length >= page.total) return;
    if (events.length === 1)
      throw invalid(`Airflow at ${airflow.base} lists one event at a time. Raise its [api] maximum_page_limit.`);
    reached = Math.max(reached, last.micros);
    const lastEarlier = events.findLastIndex(({ micros }) => micros < reached);
    isAmongEquals = lastEarlier <= 0;
    offset += isAmongEquals ? events.length - 1 : lastEarlier;
  }
}

/** Airflow has no idempotency key for this, so a request that may have arrived is not repeated. */
export async function createEvent(
  airflow: Airflow,
  asset: { id: number; uri: string },
  extra: object,
  options: Pick<CallOptions, 'signal' | 'retryFor'>,
): Promise<AirflowEvent> {
  const { api } = await airflow.about(options);
  return api === 'v1'
    ? airflow.send('POST', '/datasets/events', { dataset_uri: asset.uri, extra }, eventSchema, options)
    : airflow.send('POST', '/assets/events', { asset_id: asset.id, extra }, eventSchema, options);
}
