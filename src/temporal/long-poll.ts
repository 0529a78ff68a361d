import { setTimeout as delay } from 'node:timers/promises';
import { WorkflowFailedError } from '@temporalio/client';
import { backoff, SECOND } from '../model/base/time.js';
import type { TemporalConnection } from './connection.js';

const [FIRST_PAUSE, LONGEST_PAUSE] = [250, 10 * SECOND];
/** The SDK leaves a listener on its signal for each call that it makes, so a wait of days needs a new signal now and then. */
const LONGEST_POLL = 120 * SECOND;

/** Waits for a workflow to close. Temporal refuses long polls past a number for each namespace, and does so at once. */
export class LongPoll<Result> {
  private failures = 0;

  constructor(
    private readonly temporal: TemporalConnection,
    private readonly workflowId: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Its result or its failure. If the poll itself fails: undefined, after a pause that grows with each such try. */
  async next(): Promise<Result | WorkflowFailedError | undefined> {
    const { temporal, signal } = this;
    // The SDK does not notice a signal that has aborted already.
    signal.throwIfAborted();
    const startedAt = Date.now();
    const round = new AbortController();
    const endRound = (): void => round.abort();
    const timer = setTimeout(endRound, LONGEST_POLL);
    signal.addEventListener('abort', endRound);
    try {
      return await temporal.connection.withAbortSignal(round.signal, () =>
        temporal.client.workflow.getHandle(this.workflowId).result(),
      );
    } catch (error) {
      if (error instanceof WorkflowFailedError) return error;
      this.failures = Date.now() - startedAt > LONGEST_PAUSE ? 1 : this.failures + 1;
      await delay(backoff(this.failures, FIRST_PAUSE, LONGEST_PAUSE) * (0.5 + Math.random() / 2), undefined, {
        signal,
      });
      return undefined;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', endRound);
    }
  }
}
