import { z } from 'zod';
import type { Instant } from '../base/time.js';
import {
  count,
  instant,
  jsonObject,
  named,
  object,
  orNull,
  problems,
  string,
  stringOrNull,
  trueOrAbsent,
  view,
} from '../base/views.js';
import { runEnding, type TaskDefinition, taskDefinition } from '../runs/views.js';
import { REPROCESS } from './backfill.js';
import { GRAINS } from './schedule.js';

/** For each input, `received = consumed + pending + filtered + expired + discarded`. */
export interface Counters extends z.infer<typeof counters> {}
const counters = object({
  received: count,
  consumed: count,
  pending: count,
  filtered: count,
  expired: count,
  discarded: count,
});

const inputAsset = {
  /** The asset's URI, or the alias's name. */
  asset: string,
  /** Set for an alias. */
  alias: trueOrAbsent,
  name: string,
};

export interface InputDescription extends z.infer<typeof inputDescription> {}
const inputDescription = view('InputDescription', {
  ...inputAsset,
  /** Set for an input that a deploy removed while it had pending events. */
  removed: trueOrAbsent,
  ...counters.shape,
  /** Why events were filtered: the newest few reasons, each with the seq of its last event. */
  reasons: object({ reason: string, count, seq: count }).array(),
});

/** One input of a condition, and whether it is met. */
export interface InputStatus extends z.infer<typeof inputStatus> {}
const inputStatus = view('InputStanding', {
  kind: z.literal('input'),
  met: z.boolean(),
  ...inputAsset,
  pending: count,
  newestAt: instant.nullable(),
  /** Its filter, in words. */
  filter: string.optional(),
  /** Why it counts with nothing pending, or why it is never waited for. */
  note: string.optional(),
  /** Set while its asset is failing, which holds the run even if the condition is met. */
  failing: trueOrAbsent,
  /** Set if it takes events that failed a check. */
  unchecked: trueOrAbsent,
  /** When it stops counting, by `maxAge`. */
  expiresAt: instant.optional(),
  /** Its `waitAtMost`, in milliseconds. */
  waitAtMost: z.number().optional(),
  /** When it stops being waited for, by `waitAtMost`. */
  waitedForUntil: instant.optional(),
  /** For a rollup: how many finer keys are in and are needed, and those that are not in, as ranges. */
  keys: object({ present: count, needed: count, missing: object({ from: string, to: string }).array() }).optional(),
});

const group = object({ kind: z.enum(['all', 'any', 'atLeast']), met: z.boolean(), need: count });

/** A DAG's condition, with the result of each part. */
export type ConditionDescription = InputStatus | (z.infer<typeof group> & { of: ConditionDescription[] });
const conditionDescription: z.ZodType<ConditionDescription> = z
  .union([inputStatus, group.extend({ of: z.lazy(() => conditionDescription).array() })])
  .meta({ id: 'ConditionDescription' });

/** Something other than the condition that keeps a run from starting, or from going on. */
export interface Hold extends z.infer<typeof hold> {}
const hold = view('Hold', {
  kind: z.enum([
    'paused',
    'retired',
    'maxActiveRuns',
    'reading',
    'step',
    'full',
    'tick',
    'debounce',
    'rateLimit',
    'settle',
    'partition',
    'queue',
    'task',
    'watcher',
    'producer',
    'stale',
    'rename',
    'past',
    'check',
    'hold',
  ]),
  message: string,
  /** When it ends by itself, if it does. */
  until: instant.nullable(),
  /** For a pause or an operator's hold: who asked for it, when and why, as far as that is known. */
  by: string.optional(),
  since: instant.optional(),
  reason: string.optional(),
  /** For an operator's hold: what to give `liftHold`. */
  id: string.optional(),
  /** For `dependsOnPast`: the id of the run that is waited for. */
  run: string.optional(),
  /** Set if that run has ended without success, and no repair is under way. `unblock` then ends the hold. */
  failed: trueOrAbsent,
  /** For a check: what to give `release`. */
  failure: object({ asset: string, seq: count }).optional(),
  /** The commands that would end it, each with what it does. */
  repairs: object({ action: string, command: string }).array().optional(),
});

/** Why a DAG has not run. */
export interface Why extends z.infer<typeof why> {}
export const why = view('Why', {
  dag: string,
  /** The answer in one sentence. */
  summary: string,
  condition: orNull<ConditionDescription>(conditionDescription),
  /** URIs of the inputs that the condition still waits for. */
  missing: string.array(),
  holds: named<Hold>(hold).array(),
  /** Those of `missing` that never had a DAG or watcher to produce them. Only `why` itself gives this, and `status` does not. */
  unproduced: object({ asset: string, message: string }).array().optional(),
  /** What its watchers add: dead letters, events that are not sent, and where mirrored ones came from. Only `why` gives this. */
  notes: string.array().optional(),
  /** Ids of the runs under way. */
  active: string.array(),
  /** Ids of the runs that wait for a slot. */
  queued: string.array(),
  /** How many unresolved failures the whole DAG has, if it has any. */
  unresolved: count.optional(),
  /** The partition that this is about. */
  partition: stringOrNull,
  /** For a partitioned DAG: how many keys are open, and the oldest few. */
  partitions: object({ open: count, oldest: object({ key: string, summary: string }).array() }).nullable(),
  /** The logical date of the tick that waits for the condition. */
  waitingTick: instant.nullable(),
  nextTick: instant.nullable(),
  /** The logical date of the last tick that gave no run. */
  lastMissedTick: instant.nullable(),
  /** When `resetAt` next discards pending events. */
  nextReset: instant.nullable(),
});

/** What a notifier is told. */
export interface Alert extends z.infer<typeof alert> {}
export const alert = view('Alert', {
  /** The same in every retry, so a receiver can drop repeats. */
  id: string,
  /** Empty in an asset's alert. */
  dag: string,
  /** The asset's URI, in an asset's alert. */
  asset: string.optional(),
  kind: z.enum(['deadline', 'expect', 'check', 'recovered']),
  /** Set in an asset's alert. */
  severity: z.enum(['error', 'warn']).optional(),
  at: instant,
  /** One plain sentence. It may hold text from events, so escape it for wherever it is shown. */
  message: string,
  /** The URIs of the assets that the DAG still waits for. */
  missing: string.array(),
  run: stringOrNull,
  partition: stringOrNull,
});

export interface TriggerOptions extends Omit<z.infer<typeof triggerOptions>, 'logicalDate'> {
  /** Text with no offset is read in the DAG's zone. With data intervals, it names the interval that holds it. */
  logicalDate?: Instant;
}
export const triggerOptions = z.strictObject({
  /** The run's id. A DAG's runs never share one. */
  id: string.optional(),
  /** Checked against the DAG's `params` schema. */
  params: jsonObject.optional(),
  logicalDate: string.optional(),
  /** Needed if the DAG has partitions, unless it follows from `logicalDate`. */
  partition: string.optional(),
});

export interface BackfillOptions extends Omit<z.infer<typeof backfillOptions>, 'from' | 'to'> {
  /** Why it is run, for the audit trail. */
  reason?: string;
  /** The first and last logical date or key, both included. A date or time with no offset is in the DAG's zone. */
  from?: Instant;
  to?: Instant;
}
export const backfillOptions = z
  .strictObject({
    from: string.optional(),
    to: string.optional(),
    /** Instead of a range, for a DAG with `partition: 'key'`. */
    keys: string.array().readonly().optional(),
    /** Whether the range is of ticks or of keys. Ticks by default, if the DAG has a schedule. */
    by: z.enum(['tick', 'key']).optional(),
    /** `'oldest'` first by default. */
    order: z.enum(['oldest', 'newest']).optional(),
    /** Its own slots, beside the DAG's. 4 by default, or the DAG's `maxActiveRuns` if that is lower. */
    maxActiveRuns: count.optional(),
    /** What to run again: nothing (the default), what failed, or all that has ended. */
    reprocess: z.enum(REPROCESS).optional(),
    /** Whether its runs publish their outlets' events. It must be given if the DAG has outlets. */
    emit: z.boolean().optional(),
    /** What each of its runs is given, checked against the DAG's `params` schema. */
    params: jsonObject.optional(),
    /** Run nothing, and enter the range as done, as for history that another scheduler has run. */
    markDone: z.boolean().optional(),
  })
  .meta({ id: 'BackfillOptions' });

/** One tick or key in a backfill's range. */
export interface PlannedRun extends z.infer<typeof plannedRun> {}
export const plannedRun = view('PlannedRun', {
  logicalDate: instant.nullable(),
  partition: stringOrNull,
  /** How it last ran, if it has. `marked` means that it was marked as done, and did not run here. */
  last: z.enum(['success', 'failed', 'cancelled', 'marked']).nullable(),
  /** False if `reprocess` leaves it alone. With `markDone`, whether it would be marked. */
  wouldRun: z.boolean(),
});

export interface BackfillDescription extends z.infer<typeof backfillDescription> {}
export const backfillDescription = view('BackfillDescription', {
  id: string,
  /** `held`: it would be running, but its DAG is paused or it has a `hold`. */
  state: z.enum(['running', 'held', 'paused', 'cancelled', 'done']),
  /** What its next run waits for: an operator's hold, or an earlier run under `dependsOnPast`. */
  hold: named<Hold>(hold).optional(),
  /** The first and last tick or key. */
  from: string,
  to: string,
  emit: z.boolean(),
  /** Set if it runs nothing. `success` then counts what it has marked as done. */
  markDone: trueOrAbsent,
  /** Ticks or keys in the range. It is the sum of the counts below once the backfill is done. */
  total: count,
  skipped: count,
  active: count,
  success: count,
  /** Terminated runs count here too. */
  failed: count,
  cancelled: count,
});

export interface DagDescription extends z.infer<typeof dagDescription> {}
export const dagDescription = view('DagDescription', {
  id: string,
  project: string,
  state: z.enum(['waiting', 'running', 'paused', 'retired']),
  /** Set while an operator's hold keeps it from starting runs: when the last such hold ends. */
  onHoldUntil: instant.optional(),
  why: named<Why>(why),
  inputs: named<InputDescription>(inputDescription).array(),
  runs: z.record(runEnding, count).meta({ required: runEnding.options }),
  lastRun: object({ id: string, state: runEnding, at: instant }).nullable(),
  /** The zone of its schedule. */
  timezone: stringOrNull,
  /** Ticks that gave no run, and the logical date of the last. */
  missedTicks: object({ count, last: instant.nullable() }),
  /** Deadlines of runs that have still not ended, and expectations that are still unmet. */
  alerts: named<Alert>(alert).array(),
  backfills: named<BackfillDescription>(backfillDescription).array(),
  problems,
});

const grain = z.enum([...GRAINS, 'key']);
const assets = object({ uri: string, alias: trueOrAbsent, name: string }).array();

export interface DagDefinition extends z.infer<typeof dagDefinition> {}
export const dagDefinition = view('DagDefinition', {
  id: string,
  project: string,
  description: stringOrNull,
  owner: stringOrNull,
  tags: string.array(),
  /** Markdown, as its author wrote it. */
  docs: stringOrNull,
  /** The version of its code. */
  version: stringOrNull,
  /** Its crons or its period, as text. */
  schedule: stringOrNull,
  /** The zone of its schedule or its keys, in which a date that is given to it is read. */
  timezone: string,
  partition: grain.nullable(),
  /** Set if a run starts only when the run before it has succeeded. */
  dependsOnPast: trueOrAbsent,
  maxActiveRuns: count,
  /** The longest that a run may take, in milliseconds. */
  timeout: count.optional(),
  failFast: trueOrAbsent,
  /** JSON Schema for a manual run's params. */
  params: jsonObject.nullable(),
  /** An alias's `uri` is its name. */
  inputs: assets,
  outlets: assets,
  tasks: named<TaskDefinition>(taskDefinition).array(),
});

export type PartitionState = z.infer<typeof partitionState>;
const partitionState = z.enum(['waiting', 'running', 'done', 'failed', 'cancelled']);

/** A DAG's partitions, oldest first. Keys that have had no event and no run are left out. */
export interface Calendar extends z.infer<typeof calendar> {}
export const calendar = view('Calendar', {
  dag: string,
  grain,
  timezone: stringOrNull,
  keys: object({ key: string, state: partitionState }).array(),
  /** The first and last key that it covers. Null if the keys are not times, or there is none to show. */
  from: stringOrNull,
  to: stringOrNull,
  /** The nearest keys before and after those that have had an event or a run. */
  earlier: stringOrNull,
  later: stringOrNull,
  /** Set if the DAG may have forgotten how keys before this one ended, and some of those were asked for. */
  forgottenBefore: stringOrNull,
});

/** The events of one input that wait for a run. */
export interface PendingEvents extends z.infer<typeof pendingEvents> {}
export const pendingEvents = view('PendingEvents', { asset: string, alias: trueOrAbsent, name: string, events: count });
