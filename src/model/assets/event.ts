import { z } from 'zod';
import { invalid, show } from '../base/errors.js';
import { canonical, isRecord, type JsonObject, toJson } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { lazy, parse, parseExactly } from '../base/parse.js';
import { fromJsonSchema } from '../base/schema.js';
import { iso, toInstant } from '../base/time.js';
import { reportedChecksSchema, storedChecks, toCheckResult } from './checks.js';
import type { AssetEvent, EventInput, EventSource } from './views.js';

/** Marks the first of the events that one task added to a log, when it added to other logs too. */
export interface Step {
  id: string;
  /** The `logTag` of every log that the task added to. */
  logs: string[];
  /** How many events it added to this log. */
  size: number;
}

/** What a task may say of an event that it emits. */
export const EVENT_FIELDS = ['extra', 'partition', 'version', 'checks'] as const;

/** An event on its way to a log. */
export interface Draft extends EventInput {
  at?: string;
  source?: EventSource;
  aliases?: string[];
  /** Only in an alias's log, where events belong to several assets. */
  asset?: string;
  step?: Step;
}

/** An event as a log stores it: without what the log's own spec says. */
export interface Entry extends Omit<Draft, 'at'> {
  id: string;
  seq: number;
  at: number;
  /** It is the copy of the event `seq`, which failed a check and was released. */
  released?: AssetEvent['released'];
}

const draftSchema = lazy(() => {
  const text = z
    .string()
    .min(1, 'must not be empty')
    .max(LIMITS.eventTextLength, `must have at most ${LIMITS.eventTextLength} characters`);
  const uri = z.string().max(LIMITS.uriLength * 9);
  const task = z.object({ dag: text, run: text, task: text, index: z.int().optional() });
  // What is no origin is dropped, like any other unknown field of a source.
  const airflow = task.partial().extend({ event: z.int() }).optional().catch(undefined);
  return z.strictObject({
    id: text.nullish(),
    extra: z.unknown().optional(),
    partition: text.nullish(),
    version: text.nullish(),
    checks: reportedChecksSchema().nullish(),
    at: z.string().nullish(),
    source: z.union([task, z.object({ watcher: text, airflow })]).nullish(),
    aliases: z.array(uri).max(LIMITS.emitsPerTask).nullish(),
    asset: uri.nullish(),
    step: z
      .object({ id: text, logs: z.array(z.string().max(16)).max(2 * LIMITS.emitsPerTask), size: z.int().min(1) })
      .nullish(),
  });
});

/**
 * Checks an event from any producer, against the asset's schema too if it has one. A null field is a missing one.
 * `copy` is `toStoredJson` for an event that is past its entrance.
 */
export function parseDraft(value: unknown, schema: z.ZodType | null, copy: typeof toJson = toJson): Draft {
  const fields = Object.entries(parse(draftSchema(), value, 'the event', ''));
  const draft: Draft = Object.fromEntries(fields.filter(([, field]) => field !== null && field !== undefined));
  if (draft.at !== undefined) toInstant(draft.at, 'at');
  if (draft.extra !== undefined) {
    const extra = copy(draft.extra, 'extra', LIMITS.extraBytes);
    if (!isRecord(extra)) throw invalid(`extra must be an object, such as {"rows":12}, got ${show(extra)}.`);
    draft.extra = extra;
  }
  if (draft.checks?.length) draft.checks = storedChecks(draft.checks);
  else if (draft.checks) delete draft.checks;
  if (schema) (copy === toJson ? parseExactly : parse)(schema, draft.extra ?? {}, 'extra');
  return draft;
}

/** Logs with equal schemas share one checker. */
function compiler(exact: boolean): (schema: JsonObject) => z.ZodType {
  const byObject = new WeakMap<JsonObject, z.ZodType>();
  const byText = new Map<string, z.ZodType>();
  return (schema) => {
    let compiled = byObject.get(schema);
    if (!compiled) {
      const text = canonical(schema);
      compiled = byText.get(text) ?? fromJsonSchema(schema, exact);
      if (byText.size >= 500) byText.clear();
      byText.set(text, compiled);
      byObject.set(schema, compiled);
    }
    return compiled;
  };
}

const forStored = lazy(() => compiler(false));
const forNew = lazy(() => compiler(true));

/** The checker for a JSON Schema in a spec. Workflows use it, so what it accepts can change only under a new rule. */
export function compileSchema(schema: JsonObject | undefined): z.ZodType | null {
  return schema ? forStored()(schema) : null;
}

/** As `compileSchema`, for an event at its entrance. It also refuses a long integer that the schema would round. */
export function compileEntranceSchema(schema: JsonObject | undefined): z.ZodType | null {
  return schema ? forNew()(schema) : null;
}

export function toEvent(entry: Entry, uri: string): AssetEvent {
  return {
    id: entry.id,
    seq: entry.seq,
    asset: entry.asset ?? uri,
    at: iso(entry.at),
    extra: entry.extra ?? {},
    partition: entry.partition ?? null,
    version: entry.version ?? null,
    source: entry.source ?? null,
    aliases: entry.aliases ?? [],
    ...(entry.checks && { checks: entry.checks.map(toCheckResult) }),
    ...(entry.released && { released: entry.released }),
  };
}
