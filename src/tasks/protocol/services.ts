import { z } from 'zod';
import type { Connection } from '../../define/secrets.js';
import type { AssetEvent } from '../../model/assets/views.js';
import type { Json, JsonObject } from '../../model/base/json.js';
import type { LogRef } from '../../model/dags/spec.js';
import type { RunCounts } from '../../model/runs/run.js';
import { stateWriteSchema } from '../../model/runs/waiting.js';
import type { LogStretch } from '../../model/watchers/source.js';

// What a task process asks of its worker. This is all of `ctx`, so a new language needs only a proxy for it.

const log = z.object({ log: z.string(), uri: z.string(), name: z.string().optional() });
const cursor = z.object({ cursor: z.int() });

/** These get no answer. An error in one fails the job. */
export const NOTICES = {
  /** A piece of stdout or stderr. The process may also write to them directly. */
  print: z.object({ stream: z.enum(['stdout', 'stderr']), text: z.string() }),
  log: z.object({
    level: z.enum(['debug', 'info', 'warn', 'error']),
    text: z.string(),
    fields: z.unknown().optional(),
  }),
  /** With a `name`, the value is masked as a variable of that name would be. */
  mask: z.object({ value: z.string(), name: z.string().optional() }),
  env: z.record(z.string(), z.string().nullable()),
  emit: z.object({ asset: log, alias: log.optional(), event: z.record(z.string(), z.unknown()) }),
  skip: z.object({ reason: z.string().optional() }),
  nodes: z.object({ nodes: z.array(z.unknown()) }),
  closeEvents: cursor,
  /** Something has gone wrong in the process that no live job is to blame for. */
  stray: z.object({ error: z.unknown() }),
};

const REQUESTS = {
  connection: z.object({ name: z.unknown() }),
  variable: z.object({ name: z.unknown(), isOptional: z.boolean() }),
  /** The state of the task, or of an asset. */
  readState: z.object({ asset: log.optional() }),
  writeState: z.object({ asset: log.optional(), write: stateWriteSchema() }),
  events: z.object({
    of: z.enum(['triggering', 'partition', 'history']),
    source: log,
    /** The key of one of several inputs on the source. */
    input: z.string().optional(),
    last: z.int().min(0).optional(),
    between: z.tuple([z.number(), z.number().nullable()]).optional(),
  }),
  moreEvents: cursor,
  /** A debugger shows its output and reads a line, or has been told to quit. */
  prompt: z.object({ text: z.string() }),
  quit: z.object({}),
  isFailing: z.object({ asset: log }),
  runCounts: z.object({}),
  publish: z.object({ asset: log, event: z.record(z.string(), z.unknown()) }),
  /** Only a watcher's source asks these, about its own assets. */
  logEpoch: z.object({ log: z.string() }),
  logAfter: z.object({
    log: z.string(),
    place: z.union([z.object({ epoch: z.number(), seq: z.int().min(0) }), z.object({ since: z.number() })]),
  }),
  logCounts: z.object({}),
  // The rest is for a language that has neither the objects of assets nor their schemas.
  find: z.object({ name: z.string(), role: z.enum(['input', 'asset', 'log']) }),
  typed: z.object({ log: z.string(), events: z.array(z.unknown()) }),
  publishNamed: z.object({ name: z.string(), event: z.record(z.string(), z.unknown()) }),
  emitNamed: z.object({ name: z.string(), alias: z.string().nullable(), event: z.record(z.string(), z.unknown()) }),
};

/** A process may also ask for a mask, and go on when it has the answer. */
export const ANSWERED = { ...REQUESTS, mask: NOTICES.mask };

const SCHEMAS = { ...NOTICES, ...REQUESTS };

export type ParamsOf<Name extends keyof typeof SCHEMAS> = z.infer<(typeof SCHEMAS)[Name]>;

export interface EventPage {
  events: AssetEvent[];
  /** For `moreEvents`. Left out on the last page. */
  cursor?: number;
}

export interface Answers {
  connection: Connection;
  /** Null if it is optional and not set. */
  variable: string | null;
  readState: JsonObject;
  writeState: boolean;
  events: EventPage;
  moreEvents: EventPage;
  /** Null at the end of the input. */
  prompt: string | null;
  quit: null;
  /** `count` is how many of its events the run took. */
  find: { source: LogRef; count: number; isTyped: boolean };
  typed: Json[];
  emitNamed: null;
  isFailing: boolean;
  runCounts: RunCounts;
  publish: null;
  publishNamed: null;
  logEpoch: number | null;
  logAfter: LogStretch | null;
  logCounts: Record<string, number>;
}

export type Services = {
  [Name in keyof typeof NOTICES]?: (params: ParamsOf<Name>) => void;
} & {
  [Name in keyof Answers]?: (params: ParamsOf<Name>) => Promise<Answers[Name]>;
};
