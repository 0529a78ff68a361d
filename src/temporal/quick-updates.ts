import { type Client, WorkflowUpdateFailedError } from '@temporalio/client';
import { CATALOG_ID } from '../model/base/ids.js';
import { SECOND } from '../model/base/time.js';
import { QUERY } from '../model/engine/messages.js';
import { isGone } from './errors.js';
import { aboutToWrite } from './writes.js';

/** How long a caller waits for an answer before it sends a signal instead. */
const PATIENCE = SECOND / 2;
/** How long a connection keeps to signals after an update got no answer, and how often it then looks for a worker. */
const REST = 5 * SECOND;

/**
 * Tries an update in place of a signal, while a worker is known to answer. An update costs Temporal one commit where a
 * signal costs three, and concurrent updates share that commit. But it is stored only once a worker has handled it.
 */
export class QuickUpdates {
  private isAnswered = false;
  private restsUntil = 0;
  private isFirst = true;

  constructor(private readonly client: Client) {}

  /** Notes that a worker has answered some call. */
  heard(): void {
    if (Date.now() >= this.restsUntil) this.isAnswered = true;
  }

  /** An `unconfirmed` update may yet take effect, so the signal that follows it must be safe as a repeat. */
  async send(
    workflowId: string,
    name: string,
    body: unknown,
    updateId?: string,
  ): Promise<'taken' | 'unconfirmed' | 'unsent'> {
    if (!this.isAnswered) {
      this.lookForWorker();
      return 'unsent';
    }
    await aboutToWrite();
    const handle = this.client.workflow.getHandle(workflowId);
    try {
      await this.briefly(() => handle.executeUpdate<unknown, [unknown]>(name, { args: [body], updateId }));
      return 'taken';
    } catch (error) {
      // A workflow takes only a few updates at once. Resting also leaves those places to callers who need an answer.
      if (!(error instanceof WorkflowUpdateFailedError) && !isGone(error)) this.rest();
      return 'unconfirmed';
    }
  }

  private rest(): void {
    this.isAnswered = false;
    this.restsUntil = Date.now() + REST;
  }

  /** Nobody waits for it. A program that sends only one message never looks. */
  private lookForWorker(): void {
    const { isFirst } = this;
    this.isFirst = false;
    if (isFirst || Date.now() < this.restsUntil) return;
    this.rest();
    this.briefly(() => this.client.workflow.getHandle(CATALOG_ID).query(QUERY.status)).then(
      () => {
        this.restsUntil = 0;
        this.heard();
      },
      () => {},
    );
  }

  private briefly<T>(call: () => Promise<T>): Promise<T> {
    return this.client.connection.withDeadline(Date.now() + PATIENCE, call);
  }
}
