import { BLOCK_EVENTS, blockStart } from '../core/log/pages.js';
import type { Entry } from '../model/event.js';
import { type LogId, pageId } from '../model/ids.js';
import { type Page, QUERY, type Tail } from '../model/messages.js';
import type { Span } from '../model/run.js';
import { inputOf } from './history.js';
import { type Link, patiently, unlessGone } from './link.js';

/** Reads one log: its newest events from its workflow, and older ones from pages. It holds one page at a time. */
export class LogReader {
  /** With `until`, it waits out outages until that aborts. */
  constructor(
    private readonly link: Link,
    private readonly log: LogId,
    private readonly until?: AbortSignal,
  ) {}

  private fetch<T>(work: () => Promise<T>): Promise<T | undefined> {
    return unlessGone(this.until ? patiently(this.until, work) : work());
  }

  /** Undefined if the log does not exist. A log that was stopped can still be read. */
  tail(from = 1, to = 0): Promise<Tail | undefined> {
    return this.fetch(() => this.link.ask<Tail>(this.log, QUERY.tail, { from, to }, { closed: true }));
  }

  /** The events of a span that still exist, oldest first. */
  async *read({ epoch, from, to }: Span): AsyncGenerator<Entry> {
    for (let next = from; next <= to; ) {
      const tail = await this.tail(next, to);
      const live = tail?.epoch === epoch ? tail : undefined;
      const sealed = Math.min(live?.sealed ?? to, to);
      if (next <= sealed) yield* this.readPages({ epoch, from: next, to: sealed });
      const last = live?.entries.at(-1);
      if (!live || !last) return;
      yield* live.entries;
      next = last.seq + 1;
    }
  }

  private async *readPages({ epoch, from, to }: Span): AsyncGenerator<Entry> {
    for (let start: number | undefined = blockStart(from); start !== undefined && start <= to; ) {
      const page = await this.page(epoch, start);
      if (page) yield* page.entries.filter(({ seq }) => seq >= from && seq <= to);
      start = page ? start + page.entries.length : await this.firstPageAfter(epoch, start, to);
    }
  }

  private page(epoch: number, start: number): Promise<Page | undefined> {
    return this.fetch(() => inputOf<Page>(this.link, { workflowId: pageId(this.log, epoch, start) }));
  }

  /** Where the log goes on after a page that has expired. */
  private async firstPageAfter(epoch: number, start: number, to: number): Promise<number | undefined> {
    const [low, high] = [start + 1, to].map((seq) => JSON.stringify(pageId(this.log, epoch, seq)));
    const list = async (): Promise<number | undefined> => {
      let first: number | undefined;
      for await (const { workflowId } of this.link.client.workflow.list({
        query: `WorkflowId BETWEEN ${low} AND ${high}`,
      })) {
        first = Math.min(first ?? to, Number(workflowId.slice(workflowId.lastIndexOf(':') + 1)));
      }
      return first;
    };
    return this.fetch(() => this.link.call(list));
  }

  /** The newest `count` events before seq `before`, oldest first. */
  async *last(count: number, before: number = Number.POSITIVE_INFINITY): AsyncGenerator<Entry> {
    const tail = await this.tail();
    const to = Math.min(tail?.head ?? 0, before - 1);
    if (tail) yield* this.read({ epoch: tail.epoch, from: Math.max(to - count + 1, 1), to });
  }

  /** The events with `from <= at < to`. One that was published late can lie anywhere after its time. */
  async *between(from: number, to: number): AsyncGenerator<Entry> {
    const tail = await this.tail();
    if (!tail) return;
    let [low, high] = [0, Math.ceil(tail.sealed / BLOCK_EVENTS) - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      const page = await this.page(tail.epoch, middle * BLOCK_EVENTS + 1);
      if (page && page.newest >= from) high = middle - 1;
      else low = middle;
    }
    for await (const entry of this.read({ epoch: tail.epoch, from: low * BLOCK_EVENTS + 1, to: tail.head })) {
      if (entry.at >= from && entry.at < to) yield entry;
    }
  }
}
