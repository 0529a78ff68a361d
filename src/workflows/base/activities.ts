import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { PageActivities } from '../../model/assets/pages.js';
import type { AuditActivities } from '../../model/audit/entry.js';
import { ENGINE_QUEUE } from '../../model/base/ids.js';
import type { DagActivities, EngineActivities } from '../../model/engine/activities.js';

const retry = { initialInterval: '200ms', maximumInterval: '10s' } as const;
const cancellationType = ActivityCancellationType.ABANDON;

/** These heartbeat, so that a lost worker is noticed in seconds however long they take. */
export const {
  deliver,
  seal,
  sealRejects,
  recover,
  salvage,
  announce,
  findEnded,
  readDueTicks,
  storeAuditPage,
  sendAuditNotes,
  announceHolds,
  survey: readBarrier,
  tell: notifyTasks,
  recall: readEarlierRun,
} = proxyActivities<EngineActivities & PageActivities & AuditActivities>({
  taskQueue: ENGINE_QUEUE,
  startToCloseTimeout: '10m',
  heartbeatTimeout: '3s',
  cancellationType,
  retry,
});

/** The activities that wait for a run to end. `run-ends.ts` chooses the timeout. */
export function runWaits(heartbeatTimeout: number): Pick<EngineActivities, 'awaitRun' | 'awaitOutcome'> {
  return proxyActivities<EngineActivities>({
    taskQueue: ENGINE_QUEUE,
    startToCloseTimeout: '1y',
    heartbeatTimeout,
    cancellationType,
    retry,
  });
}

export const { handOver, readDecision, awaitAlert, postSummary } = proxyActivities<DagActivities>({
  taskQueue: ENGINE_QUEUE,
  startToCloseTimeout: '1y',
  heartbeatTimeout: '5s',
  cancellationType,
  retry,
});

export const { lookUp } = proxyLocalActivities<EngineActivities>({
  startToCloseTimeout: '20s',
  retry: { maximumAttempts: 1 },
});
