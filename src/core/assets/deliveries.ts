import { clip } from '../../model/base/errors.js';
import { dagWorkflowId } from '../../model/base/ids.js';
import { BUDGET } from '../../model/base/limits.js';
import { backoff, earliest, MINUTE } from '../../model/base/time.js';
import type { DeliveryGroup } from '../../model/engine/activities.js';
import type { Delivery } from '../../model/engine/messages.js';
import { reportHealth } from './health.js';
import { readTail } from './pages.js';
import type { LogState, Subscriber } from './state.js';

/** Healthy DAGs and failing ones are served apart, so that a dead DAG delays no other. */
export type DeliveryLane = 'healthy' | 'failing';

const PAUSE_PER_EVENT = 20;
const LONGEST_PAUSE = 250;

function behind(state: LogState, lane: DeliveryLane): Subscriber[] {
  return Object.values(state.subscribers).filter(
    ({ cursor, failing, uninformed }) =>
      (cursor < state.head || uninformed) && (lane === 'failing') === (failing !== undefined),
  );
}

export function deliveriesDue(state: LogState, lane: DeliveryLane, now: number): DeliveryGroup[] {
  const byCursor = new Map<number, string[]>();
  for (const { dag, cursor, failing } of behind(state, lane)) {
    if (failing && failing.retryAt > now) continue;
    byCursor.set(cursor, byCursor.get(cursor) ?? []);
    byCursor.get(cursor)?.push(dag);
  }
  return [...byCursor]
    .sort(([a], [b]) => b - a)
    .map(([cursor, dags], i) => ({ delivery: deliveryAfter(state, cursor, lane === 'healthy' && i < 4), dags }));
}

function deliveryAfter(state: LogState, cursor: number, inline: boolean): Delivery {
  const range = { from: cursor + 1, to: state.head };
  const delivery = {
    log: state.spec.log,
    epoch: state.epoch,
    ...range,
    at: state.newest,
    steps: state.lastStep > cursor,
    // A DAG that needs more of the failures than these asks for them.
    ...(state.health && { health: reportHealth(state.health, inline ? BUDGET.inlineBytes : 1) }),
  };
  const { entries } = readTail(state, range, inline ? BUDGET.inlineBytes : 0);
  return entries.length === state.head - cursor ? { ...delivery, entries } : delivery;
}

/**
 * How long after these deliveries began the next may, in milliseconds. The more events they carry, the longer, so that a
 * busy log and its DAGs spend their time on events and not on deliveries.
 */
export function pauseAfter(groups: DeliveryGroup[]): number {
  const counts = groups.map(({ delivery: { from, to } }) => to - from + 1);
  return Math.min(Math.min(...counts) * PAUSE_PER_EVENT, LONGEST_PAUSE);
}

export function markDelivered(
  state: LogState,
  groups: DeliveryGroup[],
  failures: [dag: string, error: string][],
  now: number,
): void {
  const errors = new Map(failures);
  for (const { delivery, dags } of groups) {
    for (const dag of dags) {
      const subscriber = state.subscribers[dagWorkflowId(dag)];
      const error = errors.get(dag);
      if (!subscriber) continue;
      if (error === undefined) {
        subscriber.cursor = Math.max(subscriber.cursor, delivery.to);
        delete subscriber.failing;
        if (delivery.health) delete subscriber.uninformed;
      } else {
        const count = (subscriber.failing?.count ?? 0) + 1;
        subscriber.failing = { count, retryAt: now + backoff(count, 250, MINUTE), error: clip(error, 100) };
      }
    }
  }
}

export function nextRetry(state: LogState): number | null {
  return earliest(behind(state, 'failing').map(({ failing }) => failing?.retryAt));
}
