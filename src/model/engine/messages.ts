import { z } from 'zod';
import { type HealthReport, healthReportSchema } from '../assets/checks.js';
import type { Entry } from '../assets/event.js';
import { holdListSchema } from '../audit/hold.js';
import type { LogId } from '../base/ids.js';
import { instantSchema, jsonObjectSchema, lazy, openObject, type Parsed } from '../base/parse.js';
import { dagSpecSchema, logSpecSchema } from '../dags/spec.js';
import { originSchema } from '../runs/origin.js';
import { rerunOfSchema } from '../runs/requests.js';
import type { RunInfo } from '../runs/run.js';

export const WORKFLOW = {
  catalog: 'tidegateCatalog',
  log: 'tidegateLog',
  page: 'tidegatePage',
  dag: 'tidegateDag',
  run: 'tidegateRun',
  alert: 'tidegateAlert',
  pool: 'tidegatePool',
  sensor: 'tidegateSensor',
  watcher: 'tidegateWatcher',
  watchMemory: 'tidegateWatchMemory',
  overview: 'tidegateBoard',
  request: 'tidegateRequest',
  audit: 'tidegateAudit',
  auditPage: 'tidegateAuditPage',
} as const;

export const SIGNAL = {
  propose: 'propose',
  applied: 'applied',
  enrol: 'enrol',
  configure: 'configure',
  publish: 'publish',
  deploy: 'deploy',
  retire: 'retire',
  deliver: 'deliver',
  pause: 'pause',
  resume: 'resume',
  resize: 'resize',
  join: 'join',
  leave: 'leave',
  remind: 'remind',
  reply: 'reply',
  remember: 'remember',
  nodes: 'nodes',
  remote: 'remote',
  report: 'report',
  checkpoint: 'checkpoint',
  post: 'post',
  note: 'note',
  hold: 'hold',
  lift: 'lift',
  told: 'told',
  holds: 'holds',
} as const;

export const UPDATE = {
  append: 'append',
  offer: 'offer',
  post: 'post',
  trigger: 'trigger',
  discard: 'discard',
  unblock: 'unblock',
  dismiss: 'dismiss',
  backfill: 'backfill',
  steer: 'steer',
  rerun: 'rerun',
  dequeue: 'dequeue',
  mark: 'mark',
  answer: 'answer',
  listen: 'listen',
  writeState: 'writeState',
  replay: 'replay',
  settle: 'settle',
  release: 'release',
} as const;

export const QUERY = {
  status: 'status',
  why: 'why',
  tail: 'tail',
  pages: 'pages',
  pageUse: 'pageUse',
  release: 'release',
  rejects: 'rejects',
  rejectPages: 'rejectPages',
  snapshot: 'snapshot',
  position: 'position',
  spec: 'spec',
  fate: 'fate',
  calendar: 'calendar',
  ledger: 'ledger',
  workload: 'workload',
  busy: 'busy',
  state: 'state',
  plan: 'plan',
  result: 'result',
  results: 'results',
  outcomes: 'outcomes',
  unfinished: 'unfinished',
  questions: 'questions',
  writes: 'writes',
  nodes: 'nodes',
  nodeUse: 'nodeUse',
  glance: 'glance',
  handover: 'handover',
  holdings: 'holdings',
  unresolved: 'unresolved',
  pending: 'pending',
} as const;

/** What a payload decodes to when it is not JSON. */
export const UNREADABLE = '$tidegate.unreadable';

export interface Message {
  name: string;
  body: unknown;
  /** The id of an update that carries the same message. Only the first of the two to arrive counts. */
  offer?: string;
}

/** The second argument of a signal that follows an update which got no answer. */
export interface Offered {
  tidegateOffer: string;
}

/** Signals that a closed generation received and never handled. */
export interface Salvage {
  runId: string;
  /** Signals to pass over, counted from `token`. */
  skip: number;
  /** A position in the history, in base64. */
  token?: string;
}

/** The input of a log or a DAG: `first` for a new one, `state` for one that continues. */
export interface Generation<State, First> {
  rules: number;
  first?: First;
  state?: State;
  /** A closed run whose state to take over: one that was terminated, or the one that followed a reset. */
  recover?: { runId: string; reset: boolean };
  salvage?: Salvage[];
  answers?: GivenAnswer[];
  /** Continue as new after this many turns. Tests use it to cross generations often. */
  turns?: number;
}

/** The result of an update, by its id, for a caller who sends it again. */
export interface GivenAnswer {
  id: string;
  at: number;
  json?: string;
}

/** A generation's state, and where to find the signals that it does not include yet. */
export interface Snapshot<State> {
  /** Those of the generation that held the state. */
  rules?: number;
  state?: State;
  salvage: Salvage[];
}

/** A sealed range of a log. It is the input of a workflow that is never run until it expires. */
export interface Page {
  /** The newest `at` in the log up to the end of this page. */
  newest: number;
  entries: Entry[];
  /** What came before this page. Release 1 left it out. */
  before?: Horizon;
  /** Its log, where the page's id had no room for all of that. */
  log?: LogId;
}

/** How far in time a log's first events reach. It tells a reader what pages that have gone cannot have held. */
export interface Horizon {
  /** Their newest `at`. */
  at: number;
  /** No period that their partition keys name starts later than this, in any zone. */
  keys: number;
}

/** Ranges of seqs that hold all events which came well after newer ones, each with the oldest `at` in it. */
export type LateEvents = [from: number, to: number, oldest: number][];

export interface TailRequest {
  from: number;
  to: number;
}

export interface Tail {
  uri: string;
  epoch: number;
  head: number;
  /** Events up to this seq are in pages. */
  sealed: number;
  /** Of the events in pages. A worker of release 1 leaves it out. */
  horizon?: Horizon;
  /** Left out while the log has only events of release 1. */
  late?: LateEvents;
  entries: Entry[];
}

/** Where a log stands, for one DAG. */
export interface Position {
  log: LogId;
  epoch: number;
  head: number;
  /** The last seq that the DAG has been told of. Null if it does not subscribe. */
  told: number | null;
  /** It has signals that it has not taken in yet. */
  unread: boolean;
  /** Left out by a log that has never had a check. */
  health?: HealthReport;
}

const whole = lazy(() => z.int().nonnegative());

/** All that a log needs from the catalog. The highest revision wins, in whatever order they come. */
export interface LogConfig extends Parsed<typeof logConfigSchema> {}
export const logConfigSchema = lazy(() =>
  z.object({
    revision: whole(),
    spec: logSpecSchema(),
    subscribers: z.array(z.string()),
    /** DAGs that a deploy is retiring. The log keeps their places, in case they come back. */
    retiring: z.array(z.string()).optional(),
    /** Subscribers that take over the place of another DAG, each with that DAG's id. */
    renamed: z.array(z.tuple([z.string(), z.string()])).optional(),
  }),
);

export interface Deployment extends Parsed<typeof deploymentSchema> {}
export const deploymentSchema = lazy(() =>
  z.object({
    revision: whole(),
    spec: dagSpecSchema(),
    /** When the user deployed it, which is earlier than a worker sees it if none was running. */
    at: whole().optional(),
    /** The DAG whose state it takes over, unless it is live already. */
    formerly: z.string().optional(),
    /** The logs of its new inputs that have checks, and so may be failing already. */
    checked: z.array(z.string()).optional(),
    /** Left out if the namespace has never had a hold. */
    holds: holdListSchema().optional(),
  }),
);

/** A problem of a DAG or a log that only another workflow knows of, such as a notifier that has given up. */
export const reportSchema = lazy(() => z.object({ message: z.string() }));

export interface Retirement extends Parsed<typeof retirementSchema> {}
export const retirementSchema = lazy(() =>
  z.object({
    revision: whole(),
    /** The DAG that takes over its state. */
    heir: z.string().optional(),
  }),
);

export const revisionSchema = lazy(() => z.object({ revision: whole() }));

/** Tells a DAG that a log has events `from` to `to`. One with `health` may have no events. */
export interface Delivery extends Omit<Parsed<typeof deliverySchema>, 'entries'> {
  /** The events themselves, when they are few. */
  entries?: Entry[];
}
export const deliverySchema = lazy(() => {
  const at = whole().max(8.64e15);
  const step = z.object({ id: z.string(), logs: z.array(z.string()), size: whole() });
  const entry = openObject({ id: z.string(), seq: whole(), at, step: step.optional() });
  return z
    .object({
      log: z.string(),
      epoch: whole(),
      from: whole().min(1),
      to: whole(),
      /** The newest `at` in the log. */
      at,
      /** Whether any of them was emitted together with events of another log. */
      steps: z.boolean(),
      entries: z.array(entry).optional(),
      health: healthReportSchema().optional(),
    })
    .refine(
      ({ from, to, entries, health }) =>
        from <= to + (health ? 1 : 0) &&
        (!entries || (entries.length === to - from + 1 && entries.every((e, i) => e.seq === from + i))),
      'must hold the events that it names',
    );
});

export const triggerSchema = lazy(() =>
  z.strictObject({
    id: z.string(),
    params: jsonObjectSchema().optional(),
    logicalDate: instantSchema().optional(),
    /** The period that the logical date names, or with no date the last whole one. */
    tick: z
      .object({ logical: instantSchema(), at: instantSchema(), until: instantSchema(), day: z.string().optional() })
      .optional(),
    /** The timetable that has that tick. */
    timetable: z.string().optional(),
    keyEnd: instantSchema().optional(),
    partition: z.string().optional(),
    origin: originSchema().optional(),
  }),
);
export type TriggerRequest = Parsed<typeof triggerSchema>;

export const discardSchema = lazy(() =>
  z.strictObject({ log: z.string().optional(), partition: z.string().optional() }),
);
export type DiscardRequest = Parsed<typeof discardSchema>;

export const unblockSchema = lazy(() =>
  z.strictObject({ run: z.string().optional(), partition: z.string().optional() }),
);
export type UnblockRequest = Parsed<typeof unblockSchema>;

/**
 * The earlier run's facts, under the new id. With `mayRepeat`, its caller may be sending it again. With `ifUnresolved`,
 * it is refused if the run has been repaired or is being repaired.
 */
export type RerunRequest = RunInfo & { mayRepeat?: true; ifUnresolved?: true };

/** Only what the DAG itself reads is checked. */
export const rerunSchema = lazy(() => {
  const span = z.looseObject({ from: z.int(), to: z.int() });
  return z.looseObject({
    id: z.string(),
    taken: z.array(z.looseObject({ log: z.string(), uri: z.string(), count: z.int(), spans: z.array(span) })),
    tick: z.object({ logical: instantSchema(), at: instantSchema() }).optional(),
    until: z.int().optional(),
    partition: z.string().optional(),
    rerun: rerunOfSchema(),
  }) as unknown as z.ZodType<RerunRequest>;
});
