import type { ReadRequest, Segment } from '../../model/activities.js';
import { clip, show } from '../../model/errors.js';
import { type LogId, logTag } from '../../model/ids.js';
import { sizeOf } from '../../model/json.js';
import { BUDGET } from '../../model/limits.js';
import type { Delivery } from '../../model/messages.js';
import { backoff, MINUTE, SECOND } from '../../model/time.js';
import { report } from '../problems.js';
import { toSegments } from './segments.js';
import type { DagState, Feed } from './state.js';

/** The longest wait for the rest of a step. It is reached only if the emitting run is terminated half-way. */
export const STEP_WAIT = MINUTE;

/** Takes in a delivery. One that overlaps is trimmed, and one that leaves a gap makes the DAG read the log. */
export function receive(state: DagState, delivery: Delivery, now: number): void {
  const { log, epoch, from, to } = delivery;
  const feed = feedFor(state, delivery, now);
  if (!feed || to <= feed.cursor) return;
  const wasCaughtUp = feed.cursor >= feed.owed;
  feed.head = Math.max(feed.head, to);
  if (from <= feed.cursor + 1) {
    const entries = delivery.entries?.filter(({ seq }) => seq > feed.cursor);
    if (entries) {
      state.inline.push(...entries.map((entry) => ({ log, epoch, entry })));
      while (sizeOf(state.inline) > 2 * BUDGET.inlineBytes) state.inline.shift();
      stage(state, log, toSegments(entries, epoch, cutsOf(state)), to, now);
    } else if (!delivery.steps && state.spec.whilePaused !== 'drop') {
      stage(state, log, [{ epoch, from: feed.cursor + 1, to, at: delivery.at }], to, now);
    }
  }
  if (wasCaughtUp) feed.owed = feed.head;
}

function feedFor(state: DagState, { log, epoch, from }: Delivery, now: number): Feed | undefined {
  if (state.retired || !state.spec.inputs.some((input) => input.log === log)) return undefined;
  const known = state.feeds[log];
  if (known && known.epoch >= epoch) return known.epoch === epoch ? known : undefined;
  if (known) {
    const message = `The log ${show(log)} was lost and has begun again. Any event of the old log after seq ${known.cursor} is missing here.`;
    report(state.problems, message, now);
  }
  state.feeds[log] = { epoch, cursor: from - 1, head: from - 1, owed: from - 1, staged: known?.staged ?? [] };
  return state.feeds[log];
}

function stage(state: DagState, log: LogId, segments: Segment[], to: number, now: number): void {
  const feed = state.feeds[log] as Feed;
  const tags = segments.some(({ step }) => step) ? new Set(state.spec.inputs.map((input) => logTag(input.log))) : null;
  for (const { step, ...segment } of segments) {
    const logs = step?.logs.filter((tag) => tags?.has(tag)) ?? [];
    feed.staged.push({
      ...segment,
      until: now + STEP_WAIT,
      ...(step && logs.length > 1 && { step: { ...step, logs } }),
    });
  }
  feed.cursor = to;
  delete feed.stalled;
}

/** The stretch of a log to read next. The emptiest feed goes first, so that the parts of a step meet early. */
export function nextRead(state: DagState, now: number): ReadRequest | null {
  const [next] = Object.entries(state.feeds)
    .filter(([, feed]) => feed.cursor < feed.head && (feed.stalled?.retryAt ?? 0) <= now)
    .sort(([, a], [, b]) => Number(isOwed(b)) - Number(isOwed(a)) || a.staged.length - b.staged.length);
  if (!next) return null;
  const [log, feed] = next;
  // A read may end early, and a run may start once `owed` is passed. So stop there: it is the end of a delivery,
  // and never inside the events of one task.
  const to = feed.cursor < feed.owed ? feed.owed : feed.head;
  return { log, epoch: feed.epoch, from: feed.cursor + 1, to, cuts: cutsOf(state) };
}

/** The gate judges a segment by one time, so events on either side of these must not share one. */
function cutsOf({ spec, pause }: DagState): number[] {
  if (spec.whilePaused !== 'drop' || !pause) return [];
  return pause.until === null ? [pause.since] : [pause.since, pause.until];
}

export function isOwed(feed: Feed): boolean {
  return feed.cursor < feed.owed && !feed.stalled;
}

function feedAt(state: DagState, { log, epoch, from }: ReadRequest): Feed | undefined {
  const feed = state.feeds[log];
  return feed?.epoch === epoch && feed.cursor === from - 1 ? feed : undefined;
}

export function markRead(
  state: DagState,
  request: ReadRequest,
  { segments, to }: { segments: Segment[]; to: number },
  now: number,
): void {
  if (!feedAt(state, request)) return;
  const gone = segments.reduce((left, each) => left - (each.to - each.from + 1), to - request.from + 1);
  if (gone > 0) {
    const message = `${gone} events of ${show(request.log)} between seq ${request.from} and ${to} no longer exist, and were passed over.`;
    report(state.problems, message, now);
  }
  stage(state, request.log, segments, to, now);
}

export function markReadFailed(state: DagState, request: ReadRequest, error: string, now: number): void {
  const feed = feedAt(state, request);
  if (!feed) return;
  const count = (feed.stalled?.count ?? 0) + 1;
  feed.stalled = { count, retryAt: now + backoff(count, SECOND, MINUTE), error: clip(error, 200) };
}
