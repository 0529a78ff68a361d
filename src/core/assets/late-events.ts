import { SKEW } from '../../model/base/time.js';
import type { LateEvents } from '../../model/engine/messages.js';
import type { Range } from '../base/ranges.js';
import { blockStart } from './pages.js';

// A log is in the order of arrival, which is nearly that of time. It notes where the exceptions lie, such as rejected
// events that were replayed days later, so that a reader of an old range can pass over all other newer pages.

const MOST_SPANS = 32;

/** Notes the event that gets this seq. `newest` is the newest time among those before it. */
export function noteLateness(known: LateEvents | undefined, seq: number, at: number, newest: number): LateEvents {
  // Release 1 noted nothing, so any of its events may be late.
  const late = known ?? (seq > 1 ? [[1, seq - 1, 0]] : []);
  if (at >= newest - SKEW) return late;
  const last = late.at(-1);
  if (last?.[1] === seq - 1) [last[1], last[2]] = [seq, Math.min(last[2], at)];
  else late.push([seq, seq, at]);
  if (late.length > MOST_SPANS) joinNearest(late);
  return late;
}

function joinNearest(late: LateEvents): void {
  const distances = late.slice(1).map(([from], index) => from - (late[index]?.[1] ?? 0));
  const index = distances.indexOf(Math.min(...distances));
  const [first, second] = late.slice(index) as [LateEvents[number], LateEvents[number]];
  late.splice(index, 2, [first[0], second[1], Math.min(first[2], second[2])]);
}

/** The ranges of seqs within `from` and `to` whose events may be from before `until`, oldest first. */
export function candidateRanges(late: LateEvents, bound: number, until: number, [from, to]: Range): Range[] {
  const ranges: Range[] = [];
  for (const [first, last, oldest] of [[1, bound, Number.NEGATIVE_INFINITY] as const, ...late]) {
    const previous = ranges.at(-1);
    const range: Range = [Math.max(first, from, (previous?.[1] ?? 0) + 1), Math.min(last, to)];
    if (oldest >= until || range[0] > range[1]) continue;
    // What lies between two ranges of one block costs no further read.
    if (previous && blockStart(range[0]) <= previous[1]) previous[1] = range[1];
    else ranges.push(range);
  }
  return ranges;
}

/** The highest seq up to `seq` whose event may be from before `until`, given that only late ones after `bound` are. */
export function lastCandidate(late: LateEvents, bound: number, until: number, seq: number): number {
  const span = late.findLast(([from, , oldest]) => from <= seq && oldest < until);
  return Math.min(seq, Math.max(bound, span?.[1] ?? 0));
}
