import { hash, splitEvery } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { memoLast } from '../../model/base/memo.js';
import { addToRanges, type Range } from '../base/ranges.js';

const HASH_LENGTH = 16;
const BUCKET_IDS = 500;
const MAX_PRODUCERS = 1000;
const MAX_RANGES = 4000;
const MAX_RANGES_EACH = 200;
/** A set of the hashes takes several times their memory, so only a log that has looked up this many builds one. */
const SEARCHES_BEFORE_SET = 200;
const COUNTED = /^(.+):(0|[1-9]\d{0,14})$/s;

/** The ids that a log has accepted, for dropping duplicates. Its size is bounded whatever the ids look like. */
export interface SeenIds {
  /** Fixed-width hashes of the newest ids, oldest bucket first. */
  buckets: { since: number; hashes: string }[];
  forgotAny: boolean;
  /** For ids of the form `producer:n`: the numbers seen, by the hash of `producer`. */
  counted: Record<string, Range[]>;
}

interface Index {
  hashes?: Set<string>;
  searches: number;
  ids: number;
  producers: number;
  ranges: number;
}

/** Derived from the state on first use, so that the state itself stays plain JSON. */
const indexes = new WeakMap<SeenIds, Index>();

/** The letter keeps the key from being all digits, which objects would order by value instead of by age. */
const keyOf = memoLast((producer) => `p${hash(producer, HASH_LENGTH)}`);

export function nothingSeen(): SeenIds {
  return { buckets: [], forgotAny: false, counted: {} };
}

function indexOf(seen: SeenIds): Index {
  let index = indexes.get(seen);
  if (!index) {
    const counted = Object.values(seen.counted);
    index = {
      searches: 0,
      ids: seen.buckets.reduce((sum, { hashes }) => sum + hashes.length / HASH_LENGTH, 0),
      producers: counted.length,
      ranges: counted.reduce((sum, ranges) => sum + ranges.length, 0),
    };
    indexes.set(seen, index);
  }
  return index;
}

function hasSeen({ buckets }: SeenIds, index: Index, digest: string): boolean {
  if (++index.searches <= SEARCHES_BEFORE_SET) return buckets.some(({ hashes }) => contains(hashes, digest));
  index.hashes ??= new Set(buckets.flatMap(({ hashes }) => splitEvery(hashes, HASH_LENGTH)));
  return index.hashes.has(digest);
}

function contains(hashes: string, digest: string): boolean {
  for (let at = hashes.indexOf(digest); at !== -1; at = hashes.indexOf(digest, at + 1))
    if (at % HASH_LENGTH === 0) return true;
  return false;
}

/** Records an id, and says whether it is new. */
export function recordId(seen: SeenIds, id: string, now: number): boolean {
  const index = indexOf(seen);
  const digest = hash(id, HASH_LENGTH);
  if (hasSeen(seen, index, digest)) return false;
  const [, producer, number] = COUNTED.exec(id) ?? [];
  if (producer && !recordCounter(seen, index, keyOf(producer), Number(number))) return false;

  let bucket = seen.buckets.at(-1);
  if (!bucket || bucket.hashes.length >= BUCKET_IDS * HASH_LENGTH) {
    bucket = { since: now, hashes: '' };
    seen.buckets.push(bucket);
  }
  bucket.hashes += digest;
  index.hashes?.add(digest);
  if (++index.ids >= LIMITS.recentIds + BUCKET_IDS) {
    const forgotten = splitEvery(seen.buckets.shift()?.hashes ?? '', HASH_LENGTH);
    for (const old of forgotten) index.hashes?.delete(old);
    index.ids -= forgotten.length;
    seen.forgotAny = true;
  }
  return true;
}

function recordCounter(seen: SeenIds, index: Index, producer: string, n: number): boolean {
  const ranges = seen.counted[producer] ?? [];
  const before = ranges.length;
  if (!addToRanges(ranges, n)) return false;
  if (ranges.length > MAX_RANGES_EACH) ranges.splice(shortestWithout(ranges, n), 1);
  index.ranges += ranges.length - before;
  if (before === 0) index.producers++;
  // Set anew, so that the keys run from the least recently active producer to the most.
  delete seen.counted[producer];
  seen.counted[producer] = ranges;
  if (index.producers > MAX_PRODUCERS || index.ranges > MAX_RANGES) forgetProducers(seen, index);
  return true;
}

/**
 * The index of the shortest range other than that of `n`. A new range is always the shortest, and could otherwise never
 * grow.
 */
function shortestWithout(ranges: Range[], n: number): number {
  const lengths = ranges.map(([from, to]) => (from <= n && n <= to ? Number.POSITIVE_INFINITY : to - from));
  return lengths.indexOf(Math.min(...lengths));
}

/** Ids that only look like counters (`order:8841`) are dropped first, so that they never push out a real producer. */
function forgetProducers(seen: SeenIds, index: Index): void {
  const all = Object.entries(seen.counted);
  const counts = ([, ranges]: [string, Range[]]): boolean => ranges.some(([from, to]) => to > from);
  for (const [producer, ranges] of [...all.filter((each) => !counts(each)), ...all.filter(counts)]) {
    if (index.producers <= MAX_PRODUCERS * 0.9 && index.ranges <= MAX_RANGES * 0.9) return;
    delete seen.counted[producer];
    index.producers--;
    index.ranges -= ranges.length;
  }
}

/** The time since which every id is remembered, or null if none has been forgotten. */
export function seenSince(seen: SeenIds): number | null {
  return seen.forgotAny ? (seen.buckets[0]?.since ?? null) : null;
}
