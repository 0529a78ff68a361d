import type { Segment } from '../../model/activities.js';
import type { LogId } from '../../model/ids.js';
import type { InlineEntry, Span, Taken } from '../../model/run.js';
import { evaluate, type Verdict } from '../condition.js';
import { countersOf, type DagState } from './state.js';

export function verdictOf({ spec, pending }: DagState): Verdict | null {
  if (spec.condition === null) return null;
  return evaluate(spec.condition, (input) => pending[spec.inputs[input]?.key ?? ''] !== undefined);
}

/** Counts a segment as received by each input of its log, and makes it pending. */
export function admit(state: DagState, log: LogId, { epoch, from, to, at }: Segment): void {
  const count = to - from + 1;
  for (const { key } of state.spec.inputs.filter((input) => input.log === log)) {
    const counters = countersOf(state, key);
    counters.received += count;
    if (isDropped(state, at)) {
      counters.discarded += count;
      continue;
    }
    state.pending[key] ??= { spans: [], count: 0, newest: at };
    const pending = state.pending[key];
    const last = pending.spans.at(-1);
    if (last?.epoch === epoch && last.to === from - 1) last.to = to;
    else pending.spans.push({ epoch, from, to });
    pending.count += count;
    pending.newest = Math.max(pending.newest, at);
  }
}

/** Goes by when the event was published, so that it does not matter when it is delivered. */
function isDropped({ spec, pause }: DagState, at: number): boolean {
  return (
    spec.whilePaused === 'drop' && pause !== null && at >= pause.since && (pause.until === null || at < pause.until)
  );
}

/** Hands every pending event to a run. */
export function take(state: DagState): { taken: Taken[]; inline: InlineEntry[] } {
  const taken = state.spec.inputs.flatMap(({ key, log, uri }) => {
    const pending = state.pending[key];
    if (!pending) return [];
    countersOf(state, key).consumed += pending.count;
    delete state.pending[key];
    return [{ log, uri, count: pending.count, spans: pending.spans }];
  });
  const isTaken = ({ log, epoch, entry }: InlineEntry): boolean =>
    taken.some((input) => input.log === log && input.spans.some((span) => covers(span, epoch, entry.seq)));
  const inline = state.inline.filter(isTaken);
  state.inline = state.inline.filter((each) => !inline.includes(each));
  return { taken, inline };
}

function covers(span: Span, epoch: number, seq: number): boolean {
  return span.epoch === epoch && span.from <= seq && seq <= span.to;
}

/** Throws away the pending events of one log, or of all, and returns how many there were. */
export function discard(state: DagState, log?: LogId): number {
  let total = 0;
  for (const input of state.spec.inputs) {
    const pending = state.pending[input.key];
    if (!pending || (log !== undefined && input.log !== log)) continue;
    countersOf(state, input.key).discarded += pending.count;
    total += pending.count;
    delete state.pending[input.key];
  }
  return total;
}
