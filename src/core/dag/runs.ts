import { show, TidegateError } from '../../model/errors.js';
import { checkId, stamp } from '../../model/ids.js';
import { hash } from '../../model/json.js';
import { LIMITS } from '../../model/limits.js';
import type { TriggerRequest } from '../../model/messages.js';
import type { RunEnding, RunInfo } from '../../model/run.js';
import { earliest } from '../../model/time.js';
import { isOwed } from './feeds.js';
import { take, verdictOf } from './gate.js';
import { type DagState, isPaused } from './state.js';
import { release } from './steps.js';

/** Starts every run that may start now. Their launches wait in `state.active` until they are confirmed. */
export function decide(state: DagState, now: number): void {
  release(state, now);
  const feeds = Object.values(state.feeds);
  const reading = feeds.some(isOwed);
  for (;;) {
    state.dueSince = verdictOf(state)?.met ? (state.dueSince ?? now) : null;
    if (reading || state.retired || isPaused(state) || state.active.length >= state.spec.maxActiveRuns) break;
    const run = nextRun(state);
    if (!run) break;
    state.active.push({ id: run.id, launch: run });
  }
  if (!reading) for (const feed of feeds) feed.owed = feed.head;
}

function nextRun(state: DagState): RunInfo | undefined {
  const { dueSince, queue } = state;
  if (dueSince === null || (queue[0] && queue[0].dueAt <= dueSince)) return queue.shift();
  const newest = Math.max(...Object.values(state.pending).map((pending) => pending.newest));
  const events = take(state);
  // Named after its events, so that deciding the same run twice starts it once.
  const id = `data-${stamp(newest)}-${hash(JSON.stringify(events.taken), 12)}`;
  return { dag: state.spec.id, id, cause: 'data', dueAt: dueSince, ...events };
}

/** Queues a manual run. It takes no events, and a repeat of its id adds nothing. */
export function trigger(state: DagState, { id }: TriggerRequest, now: number): void {
  checkId(id, 'a run id');
  if ([...state.queue, ...state.active].some((run) => run.id === id)) return;
  if (state.retired) throw new TidegateError('not-found', `dag ${show(state.spec.id)} is retired. Deploy it again.`);
  if (state.queue.length >= LIMITS.queuedRuns) {
    throw new TidegateError(
      'conflict',
      `dag ${show(state.spec.id)} already has ${LIMITS.queuedRuns} runs waiting for a slot, the limit. Let some finish, or raise maxActiveRuns.`,
    );
  }
  state.queue.push({ dag: state.spec.id, id, cause: 'manual', dueAt: now, taken: [], inline: [] });
}

export function markStarted(state: DagState, id: string): void {
  delete state.active.find((run) => run.id === id)?.launch;
}

export function markEnded(state: DagState, id: string, ending: RunEnding, now: number): void {
  const index = state.active.findIndex((run) => run.id === id);
  if (index === -1) return;
  state.active.splice(index, 1);
  state.ended[ending]++;
  state.lastRun = { id, state: ending, at: now };
}

/** When `decide` could next give another result with no new input. */
export function wakeAt(state: DagState): number | null {
  return earliest(Object.values(state.feeds).flatMap((feed) => [feed.stalled?.retryAt, feed.staged[0]?.until]));
}

export function isFinished(state: DagState): boolean {
  return state.retired && state.active.length === 0;
}
