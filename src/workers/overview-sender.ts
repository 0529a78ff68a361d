import { sendSummaries } from '../client/dags/overview.js';
import { isNewer } from '../core/catalog/overview.js';
import { OVERVIEW_ID } from '../model/base/ids.js';
import { SECOND } from '../model/base/time.js';
import { UPDATE } from '../model/engine/messages.js';
import type { SummaryUpdate } from '../model/engine/overview.js';
import type { TemporalConnection } from '../temporal/connection.js';

/** Keeps a signal well under Temporal's limit on a payload. */
const AT_ONCE = 1000;

/** Gathers what this worker's logs and DAGs say of themselves, and sends the newest of each once a second. */
export class OverviewSender {
  private readonly waiting = new Map<string, SummaryUpdate>();
  private timer?: NodeJS.Timeout;
  private sending: Promise<void> = Promise.resolve();
  private closed = false;

  constructor(private readonly temporal: TemporalConnection) {}

  add(update: SummaryUpdate): void {
    if (isNewer(update, this.waiting.get(update.id))) this.waiting.set(update.id, update);
    if (this.closed) return;
    this.timer ??= setTimeout(() => {
      this.sending = this.send();
    }, SECOND).unref();
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await this.sending;
    await this.send(2 * SECOND);
  }

  private async send(timeout?: number): Promise<void> {
    const updates = [...this.waiting.values()].slice(0, AT_ONCE);
    for (const { id } of updates) this.waiting.delete(id);
    const sent =
      updates.length === 0 ||
      (!this.closed && (await this.temporal.quickUpdates.send(OVERVIEW_ID, UPDATE.post, updates)) === 'taken') ||
      (await sendSummaries(this.temporal, updates, timeout).then(
        () => true,
        () => false,
      ));
    this.timer = undefined;
    for (const update of [...(sent ? [] : updates), ...this.waiting.values()]) this.add(update);
  }
}
