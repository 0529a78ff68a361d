import { z } from 'zod';
import type { ActionOptions } from '../audit/actor.js';
import type { Json } from '../base/json.js';
import {
  count,
  instant,
  json,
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
import { NODE_STATES } from './nodes.js';
import { RUN_CAUSES, RUN_ENDINGS, STOP_CAUSES } from './run.js';
import { TASK_KIND_NAMES } from './task-kinds.js';
import { LOG_LEVELS } from './task-log.js';
import { CALLBACK_KINDS, TRIGGER_RULES } from './task-spec.js';

export const runEnding = z.enum(RUN_ENDINGS);
export const callbackKind = z.enum(CALLBACK_KINDS);
const taskKind = z.enum(TASK_KIND_NAMES);

export type TaskEnding = z.infer<typeof taskEnding>;
const taskEnding = z.enum(['success', 'skipped', 'failed', 'upstream_failed']);

/** `waiting` is for the tasks before it, `queued` for a slot, and `deferred` for something outside the run. */
export type TaskState = z.infer<typeof taskState>;
const taskState = z.enum(['waiting', 'queued', 'running', 'deferred', 'retrying', 'cancelled', ...taskEnding.options]);

const taskRole = z.enum(['setup', 'teardown']);

export interface TaskDefinition extends z.infer<typeof taskDefinition> {}
export const taskDefinition = view('TaskDefinition', {
  id: string,
  kind: taskKind,
  /** The ids of the tasks that it follows. */
  needs: string.array(),
  when: z.enum(TRIGGER_RULES),
  role: taskRole.optional(),
  /** For a teardown, the ids of its setups. */
  setups: string.array().optional(),
  group: stringOrNull,
  /** Whether it runs once for each item of a list, its own or its group's. */
  mapped: z.boolean(),
  /** The mapped group that it is in. It follows the other tasks of that group item by item. */
  mappedGroup: stringOrNull,
  retries: count,
  pool: stringOrNull,
  queue: stringOrNull,
});

const answered = {
  /** Null if nobody answered in time, and the default was taken. */
  by: stringOrNull,
  at: instant,
};

/** The result of a task that asked a person. */
export interface Answer<Value = Json> extends Omit<z.infer<typeof answer>, 'value'> {
  value: Value;
}
export const answer = view('Answer', { value: json, ...answered });

/** One part of a task's work, such as a dbt model or test. */
export interface NodeDescription extends z.infer<typeof nodeDescription> {}
const nodeDescription = view('NodeDescription', {
  id: string,
  name: string,
  /** Such as `model`, `seed`, `snapshot` or `test`. */
  type: string,
  /** `unfinished` means that its attempt has ended with no outcome for it. */
  state: z.enum([...NODE_STATES, 'unfinished']),
  /** The attempt that reported it last. */
  attempt: count,
  startedAt: instant.nullable(),
  endedAt: instant.nullable(),
  /** For a test, its failures. */
  rows: count.nullable(),
  message: stringOrNull,
});

/** A task, or one item of a mapped task. */
export interface TaskDescription extends z.infer<typeof taskDescription> {}
const taskDescription = view('TaskDescription', {
  /** `load`, or `load[3]` for an item. */
  id: string,
  kind: taskKind,
  role: taskRole.optional(),
  state: named<TaskState>(taskState),
  attempts: count,
  startedAt: instant.nullable(),
  endedAt: instant.nullable(),
  /** The last error, or the reason for a skip. */
  message: stringOrNull,
  /** What it is queued or deferred for. */
  waitingFor: string.optional(),
  /** The page of its work in another system, such as its run in Airflow. */
  link: string.optional(),
  /** The version of the code that ran it, if that was not the run's own. */
  ranVersion: string.optional(),
  /** Who answered its question, and when. */
  answer: object(answered).optional(),
  /** An operator gave it its state. */
  marked: trueOrAbsent,
  /** It did not run again: its outcome is that of the run that this one reruns. */
  kept: trueOrAbsent,
  /** If it has nodes, the id of the run in which it reported them. For a task that was kept, that is an earlier run. */
  nodesIn: string.optional(),
  nodes: named<NodeDescription>(nodeDescription).array().optional(),
  /** Why its nodes are late or incomplete. */
  nodesNote: string.optional(),
});

/** A run in a list. Temporal's index knows this much, with no worker. */
export interface RunSummary extends z.infer<typeof runSummary> {}
export const runSummary = view('RunSummary', {
  dag: string,
  id: string,
  state: z.enum(['running', ...RUN_ENDINGS]),
  cause: z.enum(RUN_CAUSES),
  /** How many events it took. */
  events: count,
  logicalDate: instant.nullable(),
  partition: stringOrNull,
  startedAt: instant,
  endedAt: instant.nullable(),
});

const seqRange: z.ZodType<[from: number, to: number]> = z.tuple([count, count]).meta({ minItems: 2, maxItems: 2 });

/** A run with its events and its tasks. */
export interface RunDescription extends z.infer<typeof runDescription> {}
export const runDescription = view('RunDescription', {
  ...runSummary.shape,
  /** The version of the code that it began with. */
  version: stringOrNull,
  rerunOf: stringOrNull,
  params: jsonObject,
  taken: object({
    asset: string,
    alias: trueOrAbsent,
    count,
    seqs: seqRange.array(),
  }).array(),
  tasks: named<TaskDescription>(taskDescription).array(),
  /** The assets that its tasks have emitted on. */
  emitted: string.array(),
  /** What has stopped it before its tasks had ended. Its teardowns may still be running. */
  stopped: object({ cause: z.enum(STOP_CAUSES), reason: string, at: instant }).optional(),
  /** Why it failed, or the reason that was given when it was terminated. */
  error: string.optional(),
  /** Callbacks that failed, and messages that it refused. */
  problems,
});

/** The part of a run's description that only its own workflow knows. */
export type RunProgress = Omit<RunDescription, keyof RunSummary>;

export type ResultReply = { result: Json } | { error: string };

/** How a run has ended. */
export interface RunOutcome extends z.infer<typeof runOutcome> {}
export const runOutcome = view('RunOutcome', {
  dag: string,
  id: string,
  state: runEnding,
  /** Null unless it succeeded and has one. */
  result: json,
  /** Why it failed. */
  error: stringOrNull,
});

/** The run in which a rerun or a mark takes effect. */
export interface NewRun extends z.infer<typeof newRun> {}
export const newRun = object({
  id: string,
  /** The version that is deployed now, if the run uses an older one. */
  newerVersion: string.optional(),
});

export interface RerunOptions extends z.infer<typeof rerunOptions>, ActionOptions {}
export const rerunOptions = z.strictObject({
  /** Only the tasks that failed or did not end, and those after them. */
  failed: z.boolean().optional(),
  /** Only this task, and those after it. */
  task: string.optional(),
  /** Use the DAG and the code that are deployed now. */
  latest: z.boolean().optional(),
});

const question = object({
  kind: z.enum(['approval', 'choice', 'form']),
  subject: string,
  body: string.optional(),
  options: string.array().optional(),
  multiple: z.boolean().optional(),
  /** JSON Schema of a form. */
  schema: jsonObject.optional(),
  responders: string.array().optional(),
  /** The answer once the task's timeout has passed. */
  default: json.optional(),
});

/** What a task asks of a person. */
export interface Question extends z.infer<typeof question> {
  onReject?: 'skip' | 'fail' | 'continue';
}

/** A question that a run has asked. */
export interface QuestionDescription extends z.infer<typeof questionDescription> {}
export const questionDescription = view('QuestionDescription', {
  dag: string,
  run: string,
  task: string,
  /** What its run is for, if that has a key or a logical date. */
  partition: string.optional(),
  logicalDate: instant.optional(),
  ...question.shape,
  askedAt: instant,
  /** When it times out. */
  until: instant.nullable(),
  answer: orNull<Answer>(answer),
});

const logOf = {
  /** Null for a DAG's own callbacks. */
  task: stringOrNull,
  attempt: count,
  callback: callbackKind.nullable(),
  /** The attempt may still log more. */
  running: z.boolean(),
};
const logged = { at: instant, level: z.enum(LOG_LEVELS), text: string };

/** The end of the log of one attempt, or of one of its callbacks. */
export interface AttemptLog extends z.infer<typeof attemptLog> {}
export const attemptLog = view('AttemptLog', {
  ...logOf,
  lines: object(logged).array(),
  /** How many lines came before these. `logPage` and `logLines` give them too. */
  dropped: count,
});

export interface LogLine extends z.infer<typeof logLine> {}
const logLine = object({
  /** From 1, within the attempt. */
  number: count,
  ...logged,
});

/** Why lines are missing just before those that it comes with. */
export interface LogNote extends z.infer<typeof logNote> {}
const logNote = object({
  /**
   * `limit`: the log passed its size limit. `store-failed`: the worker could not write it. `unreachable`: neither the
   * store nor a worker that has it answers. `removed`: the store no longer has the lines. `tail-only`: it was never stored.
   */
  kind: z.enum(['limit', 'store-failed', 'unreachable', 'removed', 'tail-only']),
  /** How many lines are known to be left out. */
  missing: count,
  message: string,
});

/** Consecutive lines of one attempt's log, or of the log of one of its callbacks. */
export interface LogBatch extends z.infer<typeof logBatch> {}
const logBatch = object({ ...logOf, lines: named<LogLine>(logLine).array(), note: named<LogNote>(logNote).nullable() });

export interface LogPage extends z.infer<typeof logPage> {}
export const logPage = view('LogPage', {
  ...logBatch.shape,
  /** Pass it as `cursor` for what follows this page, now or later. */
  next: string,
  /** Pass it as `before` for what precedes this page. Null at the start of the log. */
  previous: stringOrNull,
  /** More may follow at once, so there is no need to wait before asking for `next`. */
  more: z.boolean(),
  /** The attempt has ended, and nothing follows this page. */
  done: z.boolean(),
});

export interface PoolUser extends z.infer<typeof poolUser> {}
const poolUser = object({ dag: string, run: string, task: string, slots: count, priority: z.number(), since: instant });

export interface PoolDescription extends z.infer<typeof poolDescription> {}
export const poolDescription = view('PoolDescription', {
  name: string,
  slots: count,
  /** It can pass `slots` for a while after the pool has been made smaller. */
  used: count,
  holders: poolUser.array(),
  /** In the order in which they will get their slots. */
  waiting: poolUser.array(),
  problems,
});
