import type { Json, JsonObject } from '../base/json.js';
import { follows } from '../base/rules.js';
import type { RemoteProgress, RemoteRecord } from './remote.js';
import type { Emission, RunInfo } from './run.js';
import type { LogLevel, LogPointer } from './task-log.js';
import type { Question } from './views.js';

/** Milliseconds between a command's SIGTERM and its SIGKILL. */
export const COMMAND_GRACE = 10_000;

/** Where a task's last wait stood when it ended: the poll that has its state, or how far it had read a log. */
export type LastWait = { poll: string } | { epoch: number; head: number };

/**
 * What JSON loses of a result's numbers, such as that 1.0 is a float. Only the language that wrote a string reads it.
 * An array goes with a list, element by element, and there '' or a missing element means none.
 */
export type NumberTypes = string | NumberTypes[];

export interface TaskInput {
  /** Those of its run. */
  rules?: number;
  run: RunInfo;
  project: string;
  version?: string;
  task: string;
  shape: string;
  /** For a mapped task: which item, and the item itself. */
  index?: number;
  item?: Json;
  attempt: number;
  /** Earlier attempts that failed, and that a worker handed back for want of the code. */
  failed: number;
  handedBack: number;
  args: Record<string, Json>;
  /** Those of `args` and `item`. Left out when they have none. */
  numberTypes?: { args?: Record<string, NumberTypes>; item?: NumberTypes };
  /** What earlier attempts saved. */
  state?: JsonObject;
  /** Its idempotency key, if it has that from an earlier run. */
  key?: string;
  lastWait?: LastWait;
  /** The work that earlier attempts have given to another system. */
  remote?: RemoteRecord;
  /** This is no attempt, but the order to stop that work. */
  stopsRemote?: true;
  /** The order comes from the task's timeout, so another attempt follows if the work turns out to have succeeded. */
  stopsForTimeout?: true;
  /** How often it may change that before it must ask its run. */
  stateWrites: number;
  timeout?: number;
  /** For a task that waits: when it gives up. */
  until?: number;
  /** For a rerun, when the first run began: it stands in for that one, and so sees what that one would have. */
  runStartedAt: number;
  /** How much of its log to keep. */
  logBytes: number;
}

/** The end of an attempt's log. `dropped` counts the lines before it. */
export interface LogTail {
  lines: [at: number, level: LogLevel, text: string][];
  dropped: number;
  /** Left out by a worker that has no log store. */
  stored?: LogPointer;
}

/** What a worker says of an attempt, however it ends. */
export interface Report {
  log?: LogTail;
  /** The version of the code that ran, if it was not the run's own. */
  ranVersion?: string;
  /** When the worker began it, if the task had to take a slot there. */
  begunAt?: number;
  remote?: RemoteProgress;
}

export interface Succeeded {
  state: 'success';
  result?: Json;
  numberTypes?: NumberTypes;
  emissions: Emission[];
  /** The tasks or groups to go on with. The others that need this task are skipped. */
  follow?: string[];
}

export interface Skipped {
  state: 'skipped';
  reason?: string;
}

/** The `type` of a task activity's failure. Only `failed` uses up a retry. */
export const TASK_FAILURE = { failed: 'TaskFailed', unknown: 'TaskUnknown', lost: 'WorkerLost' } as const;
export type TaskFailure = keyof typeof TASK_FAILURE;

/** What a retry policy makes of an error. A number is the wait before the retry. */
export type Verdict = 'retry' | 'fail' | number;

export interface Failed {
  state: 'failed';
  kind: TaskFailure;
  message: string;
  /** The error's own name or type. */
  name?: string;
  /** Left out until the task's policy has been asked. */
  verdict?: Verdict;
  /** Its worker was told to stop, which is no fault of the task. */
  drained?: true;
  /** It was lost, but none of the task's work had begun. */
  beforeWork?: true;
  /** The task's code did not report this failure. It timed out or its process died, so its work may have been done. */
  interrupted?: true;
  /** The worker has only code that may be older than the run's. The message says what the task waits for. */
  waitsForCode?: true;
}

/** The detail of a task activity's failure. */
export type FailureDetail = Report &
  Pick<Failed, 'name' | 'verdict' | 'drained' | 'beforeWork' | 'interrupted' | 'waitsForCode'>;

export type AttemptEnd = Succeeded | Skipped | Failed;

/** The rest of an attempt, which the run's workflow carries out with no worker's slot. */
export type DeferredAction =
  | { type: 'activity'; name: string; args: Json[] }
  | { type: 'workflow'; name: string; workflowId: string; args: Json[] }
  | { type: 'signal'; name: string; workflowId: string; args: Json[] }
  | { type: 'run'; dag: string; id: string }
  | { type: 'time'; until: number }
  | { type: 'reply'; from: string; what: string; lastWait?: LastWait }
  | { type: 'question'; question: Question };

export interface Deferred {
  state: 'deferred';
  errand: DeferredAction;
  /** What to publish if the deferred action succeeds. */
  emissions: Emission[];
}

export type TaskOutput = (Succeeded | Skipped | Deferred) & Report;

/** Whether a run's work waits, rather than run on a version of the code that may be older than the run's. */
export function refusesOlder({ rules = 1, version }: Pick<TaskInput, 'rules' | 'version'>): boolean {
  return version !== undefined && follows(rules, 'noOlderCode');
}

/** The idempotency key of a task that has none from an earlier run. */
export function ownKey({ dag, id }: Pick<RunInfo, 'dag' | 'id'>, instance: string): string {
  return `${dag}/${id}/${instance}`;
}

export function failed(message: string, verdict?: Verdict): Failed {
  return { state: 'failed', kind: 'failed', message, ...(verdict !== undefined && { verdict }) };
}
