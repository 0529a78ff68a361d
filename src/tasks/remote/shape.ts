import type { Json } from '../../model/base/json.js';
import type { LogLevel } from '../../model/runs/task-log.js';
import type { Attempt } from '../attempts/attempt.js';
import type { Preview } from '../attempts/backend.js';

/**
 * What a kind of task fills in to have its work done by another system. All of it runs in the worker's own process.
 *
 * `Ref` says where one piece of work is. It is stored in the run's history, so it is small and holds no secret.
 */
export interface RemoteKind<Settings, Ref extends Json, Cursor extends Json = Json> {
  /** Works out the task's options. Each attempt does, so that their secrets are masked in the log. */
  settings(attempt: Attempt): Promise<Settings>;
  /** For a test, which starts nothing and reaches no other system. */
  preview(settings: Settings, attempt: Attempt): Preview | Promise<Preview>;
  /**
   * Decides where new work will be, and checks what can be checked. It must start nothing. `name` is 20 hex digits, and
   * is the same for each attempt until that work is over.
   */
  locate(settings: Settings, name: string, attempt: Attempt): Promise<Ref>;
  /** Gives a handle to the work, whether or not it exists. A stop has no settings, so this needs none. */
  open(ref: Ref, attempt: Attempt): Promise<RemoteHandle<Settings, Cursor>>;
}

/**
 * Each call heeds `attempt.signal`, and never stops the work because that has aborted. After an error that may pass,
 * `watch` and `stop` are called again. Any other error fails the attempt.
 */
export interface RemoteHandle<Settings, Cursor extends Json = Json> {
  /** Completes "waits for", as in `the Job "train-1f3a" in the namespace "jobs"`. */
  what: string;
  link?: string;
  /** Starts the work, and does nothing if it exists already. */
  submit(settings: Settings): Promise<void>;
  /** Waits for the work to end, and gives the task's result. It may emit through `attempt.outlets`. */
  watch(watch: Watch<Cursor>, settings: Settings): Promise<Json | undefined>;
  /**
   * Resolves when the work has stopped. It may have ended already, or never have existed. True says that it had
   * succeeded and that `watch` can still read its result, so that a timeout which came late does not fail the task.
   * With `stopsForTimeout` it may then leave the rest of that work running, for `watch` or another `stop` to end.
   */
  stop(): Promise<unknown>;
  /** Whether an error may pass by itself. By default, `isOutage`. */
  mayPass?(error: unknown): boolean;
}

export interface Watch<Cursor extends Json = Json> {
  /** The cursor of the last `print`, in this attempt or in an earlier one. */
  readonly cursor: Cursor | undefined;
  /** Adds lines to the task's log. The cursor says how far they reach. Wait for it before you read on. */
  print(lines: string[], cursor: Cursor, level?: LogLevel): Promise<void>;
  /** Says that the other system has answered, and why the wait goes on if that is worth showing: "which is queued". */
  note(text?: string): void;
  /** Replaces the ref in the run's history. With its outcome stored there, work that has ended may be deleted. */
  store(ref: Json): Promise<void>;
}

/**
 * Says that nothing of the work runs: it has failed, is gone, or was refused. Only after this does a retry submit new
 * work. After any other error, a retry attaches to the same work.
 */
export class RemoteFailure extends Error {
  constructor(
    message: string,
    override readonly name = 'RemoteFailure',
  ) {
    super(message);
  }
}
