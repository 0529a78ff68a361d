import type { AlertInput } from './alert.js';
import type { LogId } from './ids.js';
import type { Delivery, Message, Salvage, Snapshot } from './messages.js';
import type { Ending, Lookup, LookupAnswer, Survey, SurveyAnswer } from './questions.js';
import type { Emission, Span } from './run.js';

export interface DeliveryGroup {
  delivery: Delivery;
  dags: string[];
}

export interface SealRequest extends Span {
  log: LogId;
  keep: number;
}

/** Activities of logs and DAGs, on the engine's queue. */
export interface EngineActivities {
  /** Signals each DAG, and returns those that it could not reach, each with the reason. */
  deliver(groups: DeliveryGroup[]): Promise<[dag: string, error: string][]>;
  /** Stores the whole pages of a log's tail, and returns the last seq stored. */
  seal(request: SealRequest): Promise<number>;
  /** A local activity: whatever needs a log's events or zone data, recorded so that every worker replays it alike. */
  lookUp(question: Lookup): Promise<LookupAnswer>;
  /** A regular activity, so that its result follows in the history every delivery that it counts. */
  survey(question: Survey): Promise<SurveyAnswer>;
  awaitRun(workflowId: string): Promise<Ending>;
  /** The last state of a closed run of the calling workflow, as far as it can be had. */
  recover(from: { runId: string; reset: boolean }): Promise<Snapshot<unknown>>;
  salvage(from: Salvage): Promise<{ messages: Message[]; rest: Salvage | null }>;
}

/** Activities on a project's queue, beside its tasks. Their names hold a colon, which no task id does. */
export interface RunActivities {
  'tidegate:emit'(emissions: Emission[]): Promise<void>;
  'tidegate:notify'(input: AlertInput, notifier: number): Promise<void>;
}
