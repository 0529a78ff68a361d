import type { AssetEvent, EventInput } from '../model/event.js';
import type { JsonObject } from '../model/json.js';
import type { Instant } from '../model/time.js';
import type { Alias, Asset } from './asset.js';

/** Events that are read as they are asked for, oldest first. */
export interface Events<Extra = JsonObject> extends AsyncIterable<AssetEvent<Extra>> {
  /** Reads them all into memory. */
  toArray(): Promise<AssetEvent<Extra>[]>;
}

interface Recent<Extra> {
  /** The newest event, if there is one. */
  last(): Promise<AssetEvent<Extra> | undefined>;
  /** The newest `count` events, oldest first. */
  last(count: number): Promise<AssetEvent<Extra>[]>;
}

/** The events that a run took. */
export interface TriggeringEvents<Extra = JsonObject> extends Events<Extra>, Recent<Extra> {
  readonly count: number;
}

/** An asset's or an alias's whole log. */
export interface History<Extra = JsonObject> extends Events<Extra>, Recent<Extra> {
  /** The events published at or after `from`, and before `to` if it is given. */
  between(from: Instant, to?: Instant): Events<Extra>;
}

export interface EmitOptions<Extra = JsonObject> extends Omit<EventInput<Extra>, 'id'> {
  /** Also adds the event to this alias, which must be among the task's outlets. The asset then need not be. */
  alias?: Alias;
}

export type LogMethod = (message: string, fields?: Record<string, unknown>) => void;

/** Writes to the worker's log, with the DAG, run and task. Calling it is the same as `info`. */
export interface TaskLog extends LogMethod {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

/** What a task knows and can do. */
export interface TaskContext {
  readonly dagId: string;
  readonly runId: string;
  readonly taskId: string;
  /** Counted from 1. */
  readonly attempt: number;
  /** The same on every attempt. A task runs at least once: use this to make its writes happen once. */
  readonly idempotencyKey: string;
  /** Aborts when the task times out, its run is cancelled, or its worker must stop. */
  readonly signal: AbortSignal;
  readonly log: TaskLog;
  /** The events that this run took from one input. */
  triggering<Extra = JsonObject>(input: Asset<Extra, unknown> | Alias): TriggeringEvents<Extra>;
  /** Any asset's log. Nothing is read until it is asked for. */
  history<Extra = JsonObject>(asset: Asset<Extra, unknown> | Alias): History<Extra>;
  /** Adds an event to an outlet. It is published only if the task succeeds. */
  emit<Extra>(asset: Asset<unknown, Extra>, event?: EmitOptions<NoInfer<Extra>>): void;
  /** Ends the task as skipped: it emits nothing, and the tasks that need it are skipped too. */
  skip(reason?: string): never;
}
