import type { Step } from './event.js';
import type { LogId } from './ids.js';
import type { Delivery, Message, Salvage, Snapshot } from './messages.js';
import type { Emission, RunEnding, Span } from './run.js';

export interface DeliveryGroup {
  delivery: Delivery;
  dags: string[];
}

export interface SealRequest extends Span {
  log: LogId;
  keep: number;
}

/** Consecutive events that a gate can treat as one. */
export interface Segment extends Span {
  /** The newest `at` among them. */
  at: number;
  step?: Step;
}

export interface ReadRequest extends Span {
  log: LogId;
  /** Times that no segment may straddle. */
  cuts?: number[];
}

/** Activities of logs and DAGs, on the engine's queue. */
export interface EngineActivities {
  /** Signals each DAG, and returns those that it could not reach, each with the reason. */
  deliver(groups: DeliveryGroup[]): Promise<[dag: string, error: string][]>;
  /** Stores the whole pages of a log's tail, and returns the last seq stored. */
  seal(request: SealRequest): Promise<number>;
  /** The first segments of a span. Events that no longer exist are passed over. */
  readSegments(request: ReadRequest): Promise<{ segments: Segment[]; to: number }>;
  awaitRun(workflowId: string): Promise<RunEnding>;
  /** The last state of a closed run of the calling workflow, as far as it can be had. */
  recover(from: { runId: string; reset: boolean }): Promise<Snapshot<unknown>>;
  salvage(from: Salvage): Promise<{ messages: Message[]; rest: Salvage | null }>;
}

/** Local activities of a run, on its project's queue. Their names hold a colon, which no task id does. */
export interface RunActivities {
  'tidegate:emit'(emissions: Emission[]): Promise<void>;
}
