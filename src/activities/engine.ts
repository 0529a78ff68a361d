import { activityInfo } from '@temporalio/activity';
import { LogReader } from '../client/assets/log-reader.js';
import type { CatalogStore } from '../client/deploy/catalog.js';
import { endingOf } from '../client/runs/runs.js';
import { Segmenter } from '../core/dags/inputs/segmenter.js';
import { answerDueTicks } from '../core/time/due-ticks.js';
import { answerSlots, answerTicks } from '../core/time/lookups.js';
import type { PageActivities } from '../model/assets/pages.js';
import type { AuditActivities } from '../model/audit/entry.js';
import type { EndedRun, Lookup, LookupAnswer } from '../model/dags/lookups.js';
import type { DagActivities, EngineActivities } from '../model/engine/activities.js';
import type { TemporalConnection } from '../temporal/connection.js';
import { LongPoll } from '../temporal/long-poll.js';
import { deliver } from './assets/deliver.js';
import { pageActivities } from './assets/pages.js';
import { sealSome } from './assets/seal.js';
import { auditActivities } from './audit/trail.js';
import { waitAtMost, withHeartbeat } from './base/heartbeat.js';
import { recover, salvage } from './base/recover.js';
import { answerBarrier } from './dags/barrier.js';
import { dagActivities } from './dags/reads.js';
import { awaitOutcome, readEarlierRun } from './runs/other-runs.js';
import { findEnded, replyWithEvents, sendReplies } from './runs/replies.js';

/** The keys are the activities' names in stored histories, so they never change. */
export function engineActivities(
  temporal: TemporalConnection,
  store: CatalogStore,
): EngineActivities & PageActivities & DagActivities & AuditActivities {
  return {
    ...pageActivities(temporal, store),
    ...dagActivities(temporal),
    ...auditActivities(temporal, store),
    deliver: (groups) => withHeartbeat(() => deliver(temporal, groups)),
    seal: (request) => withHeartbeat(() => sealSome(temporal, request, caller().runId)),
    lookUp: (question) => lookUp(temporal, question),
    readDueTicks: (lookups) => withHeartbeat(async () => lookups.map(answerDueTicks)),
    survey: (question) => withHeartbeat(() => answerBarrier(temporal, store, question)),
    awaitRun: (workflowId, atMost) => waitAtMost(atMost, (signal) => awaitRun(temporal, workflowId, signal)),
    tell: (to, reply) => withHeartbeat(() => sendReplies(temporal, to, reply)),
    announce: (log, epoch, to) => withHeartbeat(() => replyWithEvents(temporal, log, epoch, to)),
    findEnded: (workflowIds) => withHeartbeat(() => findEnded(temporal, workflowIds)),
    awaitOutcome: (dag, id, atMost) => waitAtMost(atMost, (signal) => awaitOutcome(temporal, dag, id, signal)),
    recall: (dag, id, query, body) => withHeartbeat(() => readEarlierRun(temporal, dag, id, query, body)),
    recover: ({ runId }) => withHeartbeat(() => recover(temporal, { ...caller(), runId })),
    salvage: (from) => withHeartbeat(() => salvage(temporal, caller().workflowId, from)),
  };
}

function caller(): { workflowId: string; runId: string; type: string } {
  const { workflowExecution, workflowType } = activityInfo();
  return {
    workflowId: workflowExecution?.workflowId ?? '',
    runId: workflowExecution?.runId ?? '',
    type: workflowType ?? '',
  };
}

async function lookUp(temporal: TemporalConnection, question: Lookup): Promise<LookupAnswer> {
  if (question.type !== 'read') return question.type === 'ticks' ? answerTicks(question) : answerSlots(question);
  const segmenter = new Segmenter(question);
  for await (const entry of question.entries ?? new LogReader(temporal, question.log).read(question)) {
    if (!segmenter.add(entry)) break;
  }
  return segmenter.answer;
}

/** Waits for a run whose handle was lost at continue-as-new. */
async function awaitRun(temporal: TemporalConnection, workflowId: string, signal: AbortSignal): Promise<EndedRun> {
  const poll = new LongPoll(temporal, workflowId, signal);
  for (;;) {
    const ending = await endingOf(temporal, workflowId);
    if (ending) return ending;
    // How it ended is read above; here only the wait matters.
    await poll.next();
  }
}
