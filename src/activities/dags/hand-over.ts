import { setTimeout as delay } from 'node:timers/promises';
import { cancellationSignal } from '@temporalio/activity';
import type { DagState } from '../../core/dags/state.js';
import { dagWorkflowId } from '../../model/base/ids.js';
import { backoff, SECOND } from '../../model/base/time.js';
import { type Deployment, QUERY, type Snapshot } from '../../model/engine/messages.js';
import { isOpenStatus, type TemporalConnection } from '../../temporal/connection.js';
import { listWorkflows, narrowed, TERMS, withId } from '../../temporal/visibility.js';
import { positionsOf } from './barrier.js';

/** Temporal allows few calls to its index, so only every so many looks ask it. */
const LOOKS_FOR_A_SEARCH = 8;

/**
 * The state of the DAG that a deployment was renamed from. A deploy retires the old DAG after it has told the logs. Once
 * those have taken that in, nothing more is on its way to the old DAG alone, so the state is read again then.
 */
export async function handOver(temporal: TemporalConnection, deployment: Deployment): Promise<DagState | null> {
  const { spec, formerly = '' } = deployment;
  const workflowId = dagWorkflowId(formerly);
  const logs = spec.inputs.map(({ log }) => log);
  let areLogsTold = false;
  for (let looks = 1; ; looks++) {
    const status = (await temporal.describe(workflowId))?.status.name;
    if (status === undefined) return null;
    const state = await temporal.ask<DagState | null>(workflowId, QUERY.handover, spec.id, { closed: true });
    if (state && areLogsTold) return state;
    if (state) {
      await positionsOf(temporal, logs, spec.id);
      areLogsTold = true;
      continue;
    }
    const isOpen = isOpenStatus(status);
    const earlier = (!isOpen || looks % LOOKS_FOR_A_SEARCH === 0) && (await leftEarlier(temporal, deployment));
    if (earlier) return earlier;
    if (!isOpen) return lastStateOf(temporal, workflowId);
    await delay(backoff(looks, 20, 2 * SECOND), undefined, { signal: cancellationSignal() });
  }
}

/** The old DAG may have ended, and a rollback or a new DAG have taken its id, before its successor could read it. */
async function leftEarlier(
  temporal: TemporalConnection,
  { spec, revision, formerly = '' }: Deployment,
): Promise<DagState | undefined> {
  const ended = narrowed(withId(dagWorkflowId(formerly)), TERMS.statusIn(['Completed']));
  for await (const { workflowId, runId } of listWorkflows(temporal, ended)) {
    const state = await temporal.ask<DagState | null>(workflowId, QUERY.handover, spec.id, { runId, closed: true });
    // A lower revision is that of an earlier rename between the same two ids.
    if (state) return state.revision >= revision ? state : undefined;
  }
  return undefined;
}

/** Of a DAG that was stopped before a deploy could retire it. If it was itself waiting for a state, it is that state. */
async function lastStateOf(temporal: TemporalConnection, workflowId: string): Promise<DagState | null> {
  const { state = null } = await temporal.ask<Snapshot<DagState>>(workflowId, QUERY.snapshot, null, { closed: true });
  return state?.inheriting ? handOver(temporal, state.inheriting) : state;
}
