import type { Draft, Entry } from './event.js';
import type { LogId } from './ids.js';
import type { Json } from './json.js';
import type { TaskSpec } from './spec.js';

/** The events `from` to `to` of a log, both included. */
export interface Span {
  epoch: number;
  from: number;
  to: number;
}

/** The events that a run took from one input. */
export interface Taken {
  log: LogId;
  uri: string;
  count: number;
  spans: Span[];
}

/** An event that travels with its run, so that a small run never reads a log. */
export interface InlineEntry {
  log: LogId;
  epoch: number;
  entry: Entry;
}

export type RunCause = 'data' | 'manual';
export type RunEnding = 'success' | 'failed' | 'cancelled' | 'terminated';

/** Why a run exists and what it works on. */
export interface RunInfo {
  dag: string;
  id: string;
  cause: RunCause;
  dueAt: number;
  taken: Taken[];
  inline: InlineEntry[];
}

export interface RunInput {
  rules: number;
  run: RunInfo;
  tasks: TaskSpec[];
}

/** Kept in a run's memo, so that listing runs needs no worker. */
export interface RunMemo {
  cause: RunCause;
  events: number;
}

export interface TaskInput {
  run: RunInfo;
  task: string;
  attempt: number;
  args: Record<string, Json>;
  timeout?: number;
}

/** What one task adds to one log. */
export interface Emission {
  log: LogId;
  uri: string;
  drafts: Draft[];
}

export type TaskOutput =
  { state: 'success'; result?: Json; emissions: Emission[] } | { state: 'skipped'; reason?: string };

/** The `type` of a task activity's failure. Only `failed` uses up a retry. */
export const TASK_FAILURE = { failed: 'TaskFailed', unknown: 'TaskUnknown', lost: 'WorkerLost' } as const;
export type TaskFailure = keyof typeof TASK_FAILURE;
