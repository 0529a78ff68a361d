import { cancellationSignal } from '@temporalio/activity';
import { WorkflowFailedError } from '@temporalio/client';
import { decisionOf } from '../../core/dags/launches/queue.js';
import { messageOf } from '../../model/base/errors.js';
import type { DagActivities } from '../../model/engine/activities.js';
import type { RunInput } from '../../model/runs/run.js';
import { type TemporalConnection, unlessGone } from '../../temporal/connection.js';
import { inputOf } from '../../temporal/history.js';
import { LongPoll } from '../../temporal/long-poll.js';
import { withHeartbeat } from '../base/heartbeat.js';
import { handOver } from './hand-over.js';
import { summaryPoster } from './summaries.js';

export function dagActivities(temporal: TemporalConnection): DagActivities {
  const post = summaryPoster(temporal);
  return {
    postSummary: (update) => withHeartbeat(() => post(update)),
    handOver: (deployment) => withHeartbeat(() => handOver(temporal, deployment)),
    readDecision: (workflowId) => withHeartbeat(() => readDecision(temporal, workflowId)),
    awaitAlert: (workflowId) => withHeartbeat(() => awaitAlert(temporal, workflowId)),
  };
}

async function readDecision(temporal: TemporalConnection, workflowId: string): Promise<string | null> {
  const input = await unlessGone(inputOf<Partial<RunInput> | undefined>(temporal, { workflowId }));
  return input?.run ? decisionOf(input.run) : null;
}

async function awaitAlert(temporal: TemporalConnection, workflowId: string): Promise<string | null> {
  const poll = new LongPoll(temporal, workflowId, cancellationSignal());
  for (;;) {
    const status = (await temporal.describe(workflowId))?.status.name;
    if (status === undefined || status === 'COMPLETED') return null;
    const ending = await poll.next();
    if (ending instanceof WorkflowFailedError) return messageOf(ending.cause ?? ending);
  }
}
