import { lastCandidate } from '../../core/assets/late-events.js';
import { blockStart } from '../../core/assets/pages.js';
import type { TimeRange } from '../../core/time/range.js';
import type { Entry } from '../../model/assets/event.js';
import type { Coverage } from '../../model/assets/series-views.js';
import { isoOrNull } from '../../model/base/time.js';
import type { LogReader, OnExpired } from './log-reader.js';

export interface RangeQuery extends TimeRange {
  limit: number;
  before: number;
  partition?: string;
  /** Once it has made this many reads, it begins no other block. */
  mostReads: number;
}

/** A block's events that still exist, oldest first. */
interface Block {
  entries: Entry[];
  /** The last seq that has gone from it, and a time that no event which has gone is newer than. */
  gone?: { seq: number; at: number };
  /** No event before the block is newer than this, where that is known. */
  ceiling?: number;
}

/** The newest events of a time range, oldest first. It goes back from the range's end, a block of pages at a time. */
export async function readRange(reader: LogReader, query: RangeQuery): Promise<Coverage & { entries: Entry[] }> {
  const { since, until, limit, partition, mostReads } = query;
  const found: Entry[] = [];
  let expired: number | undefined;
  const result = (cutBy: Coverage['cutBy'] = null, before: number | null = null): Coverage & { entries: Entry[] } => ({
    entries: found.reverse(),
    cutBy,
    before,
    expiredUntil: isoOrNull(expired),
  });
  const tail = await reader.tail();
  if (!tail) return result();

  const { epoch, sealed, late = [] } = tail;
  const bound = await reader.boundOf(tail, until);
  const candidate = (seq: number): number => lastCandidate(late, bound, until, seq);
  /** No event up to `next` is newer than this. */
  let ceiling = Number.POSITIVE_INFINITY;
  /** The first seq that a page still holds. It is looked up once a whole block has gone. */
  let firstKept: number | undefined;
  for (let next = candidate(Math.min(tail.head, query.before - 1)); next >= 1; ) {
    if (next <= sealed) ceiling = Math.min(ceiling, tail.horizon?.at ?? Date.now());
    if (ceiling < since || next < (firstKept ?? 0)) break;
    if (reader.reads >= mostReads) return result('reads', next + 1);
    const from = Math.max(blockStart(next), next > sealed ? sealed + 1 : 1);
    const block = await (next > sealed ? fromTail : fromPages)(reader, epoch, from, next, ceiling);
    const gone = block.gone && block.gone.at >= since ? block.gone : undefined;
    // A gap past the limit belongs to the next page of results.
    if (gone && found.length === limit) return result('limit', next + 1);
    for (const entry of block.entries.toReversed()) {
      if (gone && gone.seq > entry.seq) expired ??= gone.at;
      if (entry.at < since || entry.at >= until || (partition !== undefined && entry.partition !== partition)) continue;
      if (found.length === limit) return result('limit', entry.seq + 1);
      found.push(entry);
    }
    expired ??= gone?.at;
    if (gone && block.entries.length === 0) firstKept ??= (await reader.firstPageAfter(epoch, 0, next)) ?? next + 1;
    ceiling = Math.min(ceiling, block.ceiling ?? ceiling);
    next = candidate(from - 1);
  }
  return result();
}

/** They may have been sealed since the tail was first read, which `read` allows for. */
async function fromTail(reader: LogReader, epoch: number, from: number, to: number): Promise<Block> {
  const block: Block = { entries: [] };
  const onGap: OnExpired = (gap) => {
    block.gone = { seq: gap.to, at: gap.horizon?.at ?? Date.now() };
  };
  for await (const entry of reader.read({ epoch, from, to }, onGap)) block.entries.push(entry);
  return block;
}

async function fromPages(reader: LogReader, epoch: number, from: number, to: number, ceiling: number): Promise<Block> {
  const block: Block = { entries: [] };
  let next = from;
  for (let start: number | undefined = from; start !== undefined && start <= to; ) {
    const page = await reader.page(epoch, start);
    if (!page) {
      start = await reader.firstPageAfter(epoch, start, to);
      continue;
    }
    const before = page.before?.at ?? page.newest;
    if (start > next) block.gone = { seq: start - 1, at: before };
    block.ceiling ??= before;
    block.entries.push(...page.entries.filter(({ seq }) => seq <= to));
    start += page.entries.length;
    next = start;
  }
  if (next <= to) block.gone = { seq: to, at: ceiling };
  return block;
}
