import { z } from 'zod';
import type { JsonObject } from '../base/json.js';
import {
  count,
  instant,
  json,
  jsonObject,
  named,
  object,
  problems,
  string,
  stringOrNull,
  trueOrAbsent,
  view,
} from '../base/views.js';

/** Where a mirrored event came from: its id in Airflow, and the task there that made it, if one did. */
export type AirflowOrigin = z.infer<typeof airflowOrigin>;
const airflowOrigin = object({
  event: count,
  dag: string.optional(),
  task: string.optional(),
  run: string.optional(),
  index: count.optional(),
});

/** The task or the watcher that published an event. `index` is the item of a mapped task. */
export type EventSource = z.infer<typeof eventSource>;
const eventSource = z.union([
  object({ dag: string, run: string, task: string, index: count.optional() }),
  object({ watcher: string, airflow: airflowOrigin.optional() }),
]);

/** A check that a producer ran on the data of an event. */
export interface CheckInput extends z.infer<typeof checkInput> {}
const checkInput = z
  .strictObject({
    name: string,
    passed: z.boolean(),
    /** A failed `error`, which is the default, holds the asset's consumers. A failed `warn` holds nothing. */
    severity: z.enum(['error', 'warn']).optional(),
    message: string.optional(),
  })
  .meta({ id: 'CheckInput' });

/** How an event did in one check, which its producer reported or its asset declares. */
export interface CheckResult extends z.infer<typeof checkResult> {}
const checkResult = view('CheckResult', {
  name: string,
  passed: z.boolean(),
  severity: z.enum(['error', 'warn']),
  message: stringOrNull,
});

/** One change of an asset, as its log recorded it. */
export interface AssetEvent<Extra = JsonObject> extends Omit<z.infer<typeof assetEvent>, 'extra'> {
  extra: Extra;
}
export const assetEvent = view('AssetEvent', {
  id: string,
  /** Its place in the log that it was read from, counted from 1. */
  seq: count,
  /** The asset's URI. */
  asset: string,
  at: instant,
  extra: jsonObject,
  partition: stringOrNull,
  version: stringOrNull,
  /** Null when it came from a client or a raw signal. */
  source: named<EventSource>(eventSource).nullable(),
  aliases: string.array(),
  /** Absent if the event has none. */
  checks: named<CheckResult>(checkResult).array().optional(),
  /** Set if it is the copy of an event that failed a check, and that somebody let through. */
  released: object({ seq: count, by: string }).optional(),
});

/** An event that a run took. `input` is the URI or the alias whose log its `seq` belongs to. */
export interface TakenEvent extends z.infer<typeof takenEvent> {}
export const takenEvent = view('TakenEvent', {
  ...assetEvent.shape,
  input: string,
  /** Set if `input` is an alias. */
  alias: trueOrAbsent,
});

/** What a producer says about an event. */
export interface EventInput<Extra = JsonObject> extends Omit<z.infer<typeof eventInput>, 'extra'> {
  extra?: Extra;
}
export const eventInput = z
  .strictObject({
    /** Two events of an asset with one id are one event. Without an id, every publish is a new event. */
    id: string.optional(),
    extra: jsonObject.optional(),
    partition: string.optional(),
    version: string.optional(),
    checks: named<CheckInput>(checkInput).array().optional(),
  })
  .meta({ id: 'EventInput' });

/** Proof that an event is durable. `seq` and `duplicate` are null unless the log was waited for. */
export interface Receipt extends z.infer<typeof receipt> {}
export const receipt = view('Receipt', {
  id: string,
  /** Null for a duplicate too. */
  seq: count.nullable(),
  duplicate: z.boolean().nullable(),
});

/** An event that a log rejected after its producer had been told that it was durable. */
export interface RejectedEvent extends z.infer<typeof rejectedEvent> {}
export const rejectedEvent = view('RejectedEvent', {
  /** Its place among the log's rejected events, from 1. */
  seq: count,
  /** When it was rejected. */
  at: instant,
  error: string,
  /** What was sent. Null if that was not JSON, or too large to keep. */
  event: json,
  /** What was sent, if it was not JSON. */
  base64: stringOrNull,
  /** The beginning of what was sent. */
  preview: string,
});

/** What became of an event in one input of one DAG. */
export interface EventFate extends z.infer<typeof eventFate> {}
const eventFate = object({
  dag: string,
  fate: z.enum(['taken', 'pending', 'filtered', 'expired', 'discarded', 'undelivered', 'unseen', 'unknown']),
  run: stringOrNull,
  partition: stringOrNull,
  reason: stringOrNull,
});

/** The event that keeps an asset, or one of its keys, failing. */
export interface Failure extends z.infer<typeof failure> {}
const failure = view('Failure', {
  seq: count,
  at: instant,
  /** The first check that it failed. */
  check: string,
  message: stringOrNull,
  /** Null if the whole asset is failing. */
  partition: stringOrNull,
  /** In an alias: the URI of the event's asset. */
  asset: string.optional(),
  /** Set if it stands for this many failed events whose keys the log had no room for. It then holds every key. */
  untracked: count.optional(),
});

/** Who let the event `seq` through. Its consumers got a copy, whose seq is `as`. */
export interface Release extends z.infer<typeof release> {}
const release = view('Release', { seq: count, as: count, by: string, at: instant });

export interface Released extends z.infer<typeof released> {}
export const released = view('Released', {
  ...release.shape,
  /** It had been released before, so nothing has changed. */
  repeated: z.boolean(),
});

export interface Trace extends z.infer<typeof trace> {}
export const trace = view('Trace', {
  event: named<AssetEvent>(assetEvent),
  fates: eventFate
    .extend({
      /** How the run that took it stands. Absent until that run has started, and once Temporal has deleted it. */
      runState: z.enum(['running', 'success', 'failed', 'cancelled', 'terminated']).optional(),
      /** The events that this run has emitted. */
      ledTo: named<AssetEvent>(assetEvent).array(),
    })
    .array(),
  /** Set if the event failed a check and was released. */
  release: named<Release>(release).optional(),
});

/** How an asset stands with one rule of its `expect`. */
export interface FreshnessStatus extends z.infer<typeof freshnessStatus> {}
const freshnessStatus = view('FreshnessStatus', {
  /** The project that declares the rule. */
  project: string,
  /** The rule as text, such as `every 1d`. */
  expected: string,
  severity: z.enum(['error', 'warn']),
  /** It is `waiting` while it has had no good event, and the first is not overdue. */
  state: z.enum(['fresh', 'waiting', 'stale']),
  /** When it went stale, or will if no good event comes. */
  staleAt: instant.nullable(),
  /** The time of the newest event that failed no `error` check. */
  lastGoodAt: instant.nullable(),
  /** Set while it is stale. */
  message: stringOrNull,
});

export interface AssetDescription extends z.infer<typeof assetDescription> {}
export const assetDescription = view('AssetDescription', {
  kind: z.enum(['asset', 'alias']),
  uri: string,
  name: string,
  description: stringOrNull,
  owner: stringOrNull,
  tags: string.array(),
  /** The URIs of the assets that it is built from. */
  upstream: string.array(),
  meta: jsonObject,
  /** The seq of the newest event. */
  events: count,
  lastAt: instant.nullable(),
  duplicates: count,
  /** A repeat of any id logged since this time is recognised. Null while that is every id. */
  dedupeSince: instant.nullable(),
  consumers: object({ dag: string, behind: count, error: stringOrNull }).array(),
  /** Absent if it has no `expect`. */
  freshness: named<FreshnessStatus>(freshnessStatus).array().optional(),
  /** Rejected events that have been neither replayed nor discarded. */
  rejected: count,
  /** Absent unless it is failing now. A good event or a release ends a failure. */
  failing: named<Failure>(failure).array().optional(),
  /** Absent until it has checks: how many events failed one, how many were only warned of, and the last releases. */
  checks: object({ failed: count, warned: count, releases: named<Release>(release).array() }).optional(),
  problems,
});

export interface AssetDetails extends z.infer<typeof assetDetails> {}
export const assetDetails = view('AssetDetails', {
  ...assetDescription.shape,
  workflowId: string,
  /** Markdown, as its author wrote it. */
  docs: stringOrNull,
  /** JSON Schema for its events' `extra`. */
  schema: jsonObject.nullable(),
});
