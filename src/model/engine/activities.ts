import type { AssetAlertInput, DueTicks, DueTicksLookup } from '../assets/alerts.js';
import type { LogId } from '../base/ids.js';
import type { Json } from '../base/json.js';
import type { AlertInput } from '../dags/alert.js';
import type { Barrier, BarrierAnswer, EndedRun, Lookup, LookupAnswer } from '../dags/lookups.js';
import type { Failed, TaskInput, TaskOutput, Verdict } from '../runs/attempt.js';
import type { CallbackInput, CallbackOutput, Redelivery } from '../runs/notice.js';
import type { Emission, Span } from '../runs/run.js';
import type { RunOutcome } from '../runs/views.js';
import type { Address, CheckInput, CheckOutput, Reply } from '../runs/waiting.js';
import type { ReplayReport } from '../watchers/views.js';
import type { WatcherConfig } from '../watchers/watcher.js';
import type { Delivery, Deployment, Message, Salvage, Snapshot } from './messages.js';
import type { SummaryUpdate } from './overview.js';

export interface DeliveryGroup {
  delivery: Delivery;
  dags: string[];
}

export type TaskRef = Pick<TaskInput, 'rules' | 'version' | 'task' | 'attempt'> & { dag: string };

export interface SealRequest extends Span {
  log: LogId;
  keep: number;
}

/** Activities that need no user's code, on the engine's queue. */
export interface EngineActivities {
  /** Signals each DAG, and returns those that it could not reach, each with the reason. */
  deliver(groups: DeliveryGroup[]): Promise<[dag: string, error: string][]>;
  /** Stores the whole pages of a log's tail, and returns the last seq stored. */
  seal(request: SealRequest): Promise<number>;
  /** A local activity: whatever needs a log's events or zone data, recorded so that every worker replays it alike. */
  lookUp(lookup: Lookup): Promise<LookupAnswer>;
  /** A regular activity, so that its result follows in the history every delivery that it counts. */
  survey(barrier: Barrier): Promise<BarrierAnswer>;
  /** The ticks of assets' `expect` rules, for a log, which may run no local activity. */
  readDueTicks(lookups: DueTicksLookup[]): Promise<DueTicks[]>;
  /** With `atMost`, it gives null once that many milliseconds have passed. */
  awaitRun(workflowId: string, atMost?: number): Promise<EndedRun | null>;
  /** The last state of a closed run of the calling workflow, as far as it can be had. */
  recover(from: { runId: string; reset: boolean }): Promise<Snapshot<unknown>>;
  salvage(from: Salvage): Promise<{ messages: Message[]; rest: Salvage | null }>;
  /** Signals one reply to waiting tasks, and returns those whose runs have ended. */
  tell(to: Address[], reply: Reply): Promise<Address[]>;
  /** Replies to each waiting task with an event of a log. */
  announce(log: LogId, epoch: number, to: (Address & { seq: number })[]): Promise<void>;
  /** Those of these runs that ended long enough ago for their tasks to have stopped. */
  findEnded(workflowIds: string[]): Promise<string[]>;
  /** Waits for a run that a task has triggered. `atMost` is as for `awaitRun`. */
  awaitOutcome(dag: string, id: string, atMost?: number): Promise<RunOutcome | null>;
  /** Queries a run that has ended. Null if it never got far enough to answer. */
  recall(dag: string, id: string, query: string, body?: unknown): Promise<unknown>;
}

/** Activities with which a DAG reads other workflows, on the engine's queue. */
export interface DagActivities {
  /** The state of the DAG that a deploy has renamed, once that DAG has stopped acting. Null if it cannot be had. */
  handOver(deployment: Deployment): Promise<unknown>;
  /** A hash of what the run with this workflow id is for. Null if it is gone. */
  readDecision(workflowId: string): Promise<string | null>;
  /** Waits for an alert whose handle was lost at continue-as-new, and gives its error if it failed. */
  awaitAlert(workflowId: string): Promise<string | null>;
  /** Gives the overview a summary that must not be lost. */
  postSummary(update: SummaryUpdate): Promise<void>;
}

/** Activities on a project's queue, beside its tasks. Their names hold a colon, which no task id does. */
export interface RunActivities {
  'tidegate:emit'(emissions: Emission[]): Promise<void>;
  'tidegate:notify'(input: AlertInput, notifier: number): Promise<void>;
  'tidegate:notifyOfAsset'(input: AssetAlertInput, notifier: number): Promise<void>;
  'tidegate:callback'(input: CallbackInput): Promise<CallbackOutput>;
  /** Another attempt at a callback's message. */
  'tidegate:redeliver'(input: Redelivery): Promise<void>;
  /** Fails on a worker that has neither this version of the code nor a later one. */
  'tidegate:findVersion'(version: string): Promise<void>;
  'tidegate:check'(input: CheckInput): Promise<CheckOutput>;
  /** Stops the work that a task has given to another system. */
  'tidegate:stopRemote'(input: TaskInput): Promise<TaskOutput>;
  /** Asks a task's retry policy about a failure that happened outside its own code. */
  'tidegate:judge'(task: TaskRef, failure: Failed): Promise<Verdict>;
  /** Runs an answer through its form's own schema, which can hold more than JSON Schema says. */
  'tidegate:validate'(task: TaskRef, value: Json): Promise<{ value: Json } | { error: string }>;
}

/** Activities on a project's queues for watchers. */
export interface WatchActivities {
  /** Reads a source for as long as the catalog has its watcher. */
  watch(config: WatcherConfig, startedAt: number): Promise<void>;
  replay(config: WatcherConfig, seqs: number[]): Promise<ReplayReport>;
}
