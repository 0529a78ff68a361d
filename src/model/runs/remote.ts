import { z } from 'zod';
import { jsonSchema, lazy, type Parsed } from '../base/parse.js';
import { SECOND } from '../base/time.js';

// Remote work is what a task has another system do, such as a run in Airflow or a Job in Kubernetes.

/** A lost worker does not hold up remote work, so its heartbeats can be slow. Temporal Cloud bills each one. */
export const REMOTE_HEARTBEAT_TIMEOUT = 40 * SECOND;
export const REMOTE_HEARTBEAT_EVERY = 10 * SECOND;

/** What an attempt tells its run before it submits the work, once it has, and when the reason for the wait changes. */
export interface RemoteNews extends Parsed<typeof remoteNewsSchema> {}
export const remoteNewsSchema = lazy(() =>
  z.object({
    task: z.string(),
    attempt: z.int(),
    /** Where the work is. Only its kind of task reads this. */
    ref: jsonSchema(),
    /** Completes "waits for". */
    what: z.string().max(500),
    link: z
      .string()
      .max(2000)
      .regex(/^https?:\/\/\S+$/)
      .optional(),
    /** Completes `what`, as in "which is queued". */
    note: z.string().max(500).optional(),
    isSubmitted: z.boolean(),
  }),
);

/** What a run knows of a task's newest remote work. */
export interface RemoteRecord extends Pick<RemoteNews, 'ref' | 'what' | 'link'> {
  /** Counts the task's pieces of work from 1. With its idempotency key, it gives the work's name. */
  number: number;
  /**
   * - `submitting`: it may or may not exist.
   * - `submitted`: it exists, or did. It is never submitted again.
   * - `abandoned`: it should have been stopped, and may still be running.
   * - `over`: nothing of it runs.
   */
  state: 'submitting' | 'submitted' | 'abandoned' | 'over';
  /** When the run first heard of it. The task's timeout counts from here. */
  since: number;
  /** An order to stop it found that it had succeeded. */
  hasSucceeded?: true;
  /** How far its log has been copied. */
  cursor?: RemoteNews['ref'];
}

/** What an attempt says of its remote work in each heartbeat, and at its end. */
export interface RemoteProgress extends Pick<RemoteRecord, 'cursor'> {
  isOver?: true;
}
