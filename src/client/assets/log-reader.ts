import { candidateRanges } from '../../core/assets/late-events.js';
import { BLOCK_EVENTS, blockStart } from '../../core/assets/pages.js';
import type { Entry } from '../../model/assets/event.js';
import { show, TidegateError } from '../../model/base/errors.js';
import { type LogId, pageId } from '../../model/base/ids.js';
import { SKEW } from '../../model/base/time.js';
import { type Horizon, type Page, QUERY, type Tail } from '../../model/engine/messages.js';
import type { Span } from '../../model/runs/run.js';
import { type TemporalConnection, throughOutages, unlessGone } from '../../temporal/connection.js';
import { inputOf } from '../../temporal/history.js';
import { listWorkflows, withIdPrefix } from '../../temporal/visibility.js';

/** Events that were asked for and no longer exist. `horizon` bounds them, where that is known. */
export interface ExpiredRange {
  from: number;
  to: number;
  horizon?: Horizon;
}

/** What a search by time keeps of the first page of a block. */
interface Probe {
  block: number;
  newest: number;
  lastSeq: number;
}
type Probes = Map<number, Promise<Probe | undefined>>;

/** A reader passes over a gap, unless this throws. */
export type OnExpired = (gap: ExpiredRange) => void;

/** For a read that must be whole: fails it at a gap that `matters`. */
export function refusingGaps(
  uri: string,
  remedy: string,
  matters: (gap: ExpiredRange) => boolean = () => true,
): OnExpired {
  return (gap) => {
    if (!matters(gap)) return;
    const message = `the events of ${show(uri)} from seq ${gap.from} to ${gap.to} no longer exist, so this read would be partial. ${remedy}`;
    throw new TidegateError('not-found', message);
  };
}

/** Reads one log: its newest events from its workflow, and older ones from pages. It holds one page at a time. */
export class LogReader {
  /** How many reads it has asked Temporal for. */
  reads = 0;

  /** With `until`, it waits out outages until that aborts. */
  constructor(
    private readonly temporal: TemporalConnection,
    private readonly log: LogId,
    private readonly until?: AbortSignal,
  ) {}

  private fetch<T>(work: () => Promise<T>): Promise<T | undefined> {
    this.reads++;
    return unlessGone(this.until ? throughOutages(this.until, work) : work());
  }

  /** Undefined if the log does not exist. A log that was stopped can still be read. */
  tail(from = 1, to = 0): Promise<Tail | undefined> {
    return this.fetch(() => this.temporal.ask<Tail>(this.log, QUERY.tail, { from, to }, { closed: true }));
  }

  /** The events of a span that still exist, oldest first. */
  async *read({ epoch, from, to }: Span, onGap?: OnExpired): AsyncGenerator<Entry> {
    for (let next = from; next <= to; ) {
      const tail = await this.tail(next, to);
      const live = tail?.epoch === epoch ? tail : undefined;
      const sealed = Math.min(live?.sealed ?? to, to);
      if (next <= sealed) yield* this.readPages({ epoch, from: next, to: sealed }, live?.horizon, onGap);
      const last = live?.entries.at(-1);
      if (!last && sealed < to) onGap?.({ from: Math.max(next, sealed + 1), to });
      if (!live || !last) return;
      yield* live.entries;
      next = last.seq + 1;
    }
  }

  private async *readPages({ epoch, from, to }: Span, ofAll?: Horizon, onGap?: OnExpired): AsyncGenerator<Entry> {
    let next = from;
    for (let start: number | undefined = blockStart(from); start !== undefined && start <= to; ) {
      const page = await this.page(epoch, start);
      if (!page) {
        start = await this.firstPageAfter(epoch, start, to);
        continue;
      }
      if (start > next)
        onGap?.({ from: next, to: start - 1, horizon: page.before ?? (ofAll && { ...ofAll, at: page.newest }) });
      yield* page.entries.filter(({ seq }) => seq >= from && seq <= to);
      start += page.entries.length;
      next = Math.max(next, start);
    }
    if (next <= to) onGap?.({ from: next, to, horizon: ofAll });
  }

  page(epoch: number, start: number): Promise<Page | undefined> {
    return this.fetch(() => inputOf<Page>(this.temporal, { workflowId: pageId(this.log, epoch, start) }));
  }

  /** Where the log goes on after a page that has expired. */
  async firstPageAfter(epoch: number, start: number, to: number): Promise<number | undefined> {
    const [low, high] = [start + 1, to].map((seq) => pageId(this.log, epoch, seq)) as [string, string];
    const differsAt = low.split('').findIndex((unit, index) => unit !== high[index]);
    const pages = withIdPrefix(differsAt === -1 ? low : low.slice(0, differsAt));
    return this.fetch(async () => {
      let first: number | undefined;
      for await (const { workflowId } of listWorkflows(this.temporal, pages)) {
        const seq = Number(workflowId.slice(workflowId.lastIndexOf(':') + 1));
        if (seq > start && seq <= (first ?? to)) first = seq;
      }
      return first;
    });
  }

  /** The newest `count` events before seq `before`, oldest first. */
  async *last(count: number, before: number = Number.POSITIVE_INFINITY, onGap?: OnExpired): AsyncGenerator<Entry> {
    const tail = await this.tail();
    const to = Math.min(tail?.head ?? 0, before - 1);
    if (tail) yield* this.read({ epoch: tail.epoch, from: Math.max(to - count + 1, 1), to }, onGap);
  }

  /** The events with `from <= at < to`. Past the page in which the range ends, it reads only where the log has late events. */
  async *between(from: number, to: number, onGap?: OnExpired): AsyncGenerator<Entry> {
    const tail = await this.tail();
    if (!tail) return;
    const { epoch, head, sealed, horizon, late = [] } = tail;
    // The two searches begin with the same pages.
    const probes: Probes = new Map();
    const [reaching, bound] = await Promise.all([
      this.firstReaching(tail, from, probes),
      this.boundOf(tail, to, probes),
    ]);
    const first = Math.max((reaching?.block ?? Math.ceil(sealed / BLOCK_EVENTS)) - 1, 0) * BLOCK_EVENTS + 1;
    const unlessOlder: OnExpired = (gap) => {
      if (!gap.horizon || gap.horizon.at >= from) onGap?.(gap);
    };
    for (const range of candidateRanges(late, bound, to, [first, head])) {
      const span = { epoch, from: range[0], to: range[1] };
      const entries = span.to <= sealed ? this.readPages(span, horizon, unlessOlder) : this.read(span, unlessOlder);
      for await (const entry of entries) if (entry.at >= from && entry.at < to) yield entry;
    }
  }

  /** A seq after which only late events are from before `until`. */
  async boundOf(tail: Tail, until: number, probes: Probes = new Map()): Promise<number> {
    if (!tail.late || !tail.horizon || tail.horizon.at < until + SKEW) return tail.head;
    return (await this.firstReaching(tail, until + SKEW, probes))?.lastSeq ?? tail.sealed;
  }

  /** Halves the blocks, to find the first whose first page reaches a time. A page that has expired counts as too early. */
  private async firstReaching({ epoch, sealed }: Tail, at: number, probes: Probes): Promise<Probe | undefined> {
    const probe = async (block: number): Promise<Probe | undefined> => {
      const page = await this.page(epoch, block * BLOCK_EVENTS + 1);
      return page && { block, newest: page.newest, lastSeq: block * BLOCK_EVENTS + page.entries.length };
    };
    let found: Probe | undefined;
    for (let [low, high] = [0, Math.ceil(sealed / BLOCK_EVENTS) - 1]; low <= high; ) {
      const middle = Math.floor((low + high) / 2);
      if (!probes.has(middle)) probes.set(middle, probe(middle));
      const probed = await probes.get(middle);
      if (probed && probed.newest >= at) [found, high] = [probed, middle - 1];
      else low = middle + 1;
    }
    return found;
  }
}
