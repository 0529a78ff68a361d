import { isOpenBackfill } from '../../../model/dags/counts.js';
import type { Hold, Why } from '../../../model/dags/views.js';
import type { DagGlance } from '../../../model/engine/views.js';
import { describeBackfill } from '../backfills/backfill.js';
import type { DagState } from '../state.js';

/** Holds that end only when somebody acts, or when bad data is replaced. */
const LASTING: Hold['kind'][] = ['full', 'rename', 'past', 'check'];

/** Whether `status` would have nothing to say of a DAG but its counts, and what it runs or waits for. */
export function isDagUntroubled(state: DagState, glance: DagGlance, { holds }: Why): boolean {
  return (
    (glance.state === 'waiting' || glance.state === 'running') &&
    !glance.onHoldUntil &&
    !glance.unresolved &&
    glance.late + state.problems.count + state.missed.count === 0 &&
    !holds.some(({ kind, repairs }) => repairs || LASTING.includes(kind)) &&
    !state.backfills.some((backfill) => isOpenBackfill(describeBackfill(state, backfill)))
  );
}
