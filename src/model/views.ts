import type { JsonObject } from './json.js';
import type { RunCause, RunEnding } from './run.js';

/** For each input, `received = consumed + pending + filtered + expired + discarded`. */
export interface Counters {
  received: number;
  consumed: number;
  pending: number;
  filtered: number;
  expired: number;
  discarded: number;
}

export interface InputDescription extends Counters {
  /** The asset's URI, or the alias's name. */
  asset: string;
  name: string;
}

/** A DAG's condition, with the result of each part. */
export type ConditionDescription =
  | { kind: 'input'; met: boolean; asset: string; name: string; pending: number; newestAt: string | null }
  | { kind: 'all' | 'any' | 'atLeast'; met: boolean; need: number; of: ConditionDescription[] };

/** Something other than the condition that keeps a run from starting. */
export interface Hold {
  kind: 'paused' | 'retired' | 'maxActiveRuns' | 'reading' | 'step';
  message: string;
  /** When it ends by itself, if it does. */
  until: string | null;
}

/** Why a DAG has not run. */
export interface Why {
  dag: string;
  /** The answer in one sentence. */
  summary: string;
  condition: ConditionDescription | null;
  /** URIs of the inputs that the condition still waits for. */
  missing: string[];
  holds: Hold[];
  /** Ids of the runs under way. */
  active: string[];
  /** Ids of the runs that wait for a slot. */
  queued: string[];
}

/** Refused messages and other faults: how many there were, and the newest few. */
export interface Problems {
  count: number;
  latest: { at: string; message: string }[];
}

export interface DagDescription {
  id: string;
  project: string;
  state: 'waiting' | 'running' | 'paused' | 'retired';
  why: Why;
  inputs: InputDescription[];
  runs: Record<RunEnding, number>;
  lastRun: { id: string; state: RunEnding; at: string } | null;
  problems: Problems;
}

export interface AssetDescription {
  kind: 'asset' | 'alias';
  uri: string;
  name: string;
  meta: JsonObject;
  /** The seq of the newest event. */
  events: number;
  lastAt: string | null;
  duplicates: number;
  /** A repeat of any id logged since this time is recognised. Null while that is every id. */
  dedupeSince: string | null;
  consumers: { dag: string; behind: number; error: string | null }[];
  problems: Problems;
}

export type TaskState = 'waiting' | 'running' | 'retrying' | 'success' | 'skipped' | 'failed' | 'upstream_failed';

export interface TaskDescription {
  id: string;
  state: TaskState;
  attempts: number;
  startedAt: string | null;
  endedAt: string | null;
  /** The last error, or the reason for a skip. */
  message: string | null;
}

export interface RunSummary {
  dag: string;
  id: string;
  state: 'running' | RunEnding;
  cause: RunCause;
  /** How many events it took. */
  events: number;
  startedAt: string;
  endedAt: string | null;
}

/** What a run's own workflow knows. */
export interface RunProgress {
  taken: { asset: string; count: number; seqs: [from: number, to: number][] }[];
  tasks: TaskDescription[];
}

export interface RunDescription extends RunSummary, RunProgress {}
