import type { Segment } from '../../model/activities.js';
import type { Entry } from '../../model/event.js';

/** Reduces consecutive events to as few segments as the gate needs to tell apart. */
export function toSegments(entries: Entry[], epoch: number, cuts: number[] = []): Segment[] {
  const segments: Segment[] = [];
  let stepEnd = 0;
  for (const { seq, at, step } of entries) {
    const last = segments.at(-1);
    const continues = last?.to === seq - 1 && !step && (!last.step || seq <= stepEnd);
    if (last && continues && cuts.every((cut) => last.at < cut === at < cut)) {
      last.to = seq;
      last.at = Math.max(last.at, at);
    } else segments.push({ epoch, from: seq, to: seq, at, ...(step && { step }) });
    if (step) stepEnd = seq + step.size - 1;
  }
  return segments;
}
