import { setTimeout as delay } from 'node:timers/promises';
import { WorkflowFailedError } from '@temporalio/client';
import { invalid, messageOf, TidegateError } from '../../model/base/errors.js';
import { dagWorkflowId, ENGINE_QUEUE, runWorkflowId } from '../../model/base/ids.js';
import type { Json } from '../../model/base/json.js';
import { backoff, SECOND } from '../../model/base/time.js';
import type { Why } from '../../model/dags/views.js';
import { QUERY } from '../../model/engine/messages.js';
import type { RunResult } from '../../model/runs/run.js';
import type { ResultReply, RunOutcome } from '../../model/runs/views.js';
import { type TemporalConnection, unlessGone } from '../../temporal/connection.js';
import { LongPoll } from '../../temporal/long-poll.js';
import { findInfo, infoOf, summariseRun } from './runs.js';

const LONGEST_BETWEEN_QUERIES = 30 * SECOND;

/** Whether a DAG has a run that waits for a slot or is under way. */
export async function isPending(temporal: TemporalConnection, dag: string, id: string): Promise<boolean> {
  const why = await unlessGone(temporal.ask<Why>(dagWorkflowId(dag), QUERY.why));
  return why !== undefined && [...why.queued, ...why.active].includes(id);
}

/** Undefined while the DAG is stalled, as it is for some seconds when its worker is lost and another takes over. */
function isPendingIfKnown(temporal: TemporalConnection, dag: string, id: string): Promise<boolean | undefined> {
  return isPending(temporal, dag, id).catch(async (error: unknown) => {
    const isUnanswered = error instanceof TidegateError && error.code === 'no-worker';
    if (isUnanswered && (await temporal.hasPollers(ENGINE_QUEUE))) return undefined;
    throw error;
  });
}

/** Waits for a run to start, if it is queued, and to end. One that leaves the queue unstarted was cancelled. */
export async function awaitOutcome(
  temporal: TemporalConnection,
  dag: string,
  id: string,
  signal: AbortSignal,
  isKnown: boolean,
): Promise<RunOutcome> {
  const poll = new LongPoll<RunResult>(temporal, runWorkflowId(dag, id), signal);
  const began = Date.now();
  let [wasQueued, askAt] = [isKnown, began];
  for (let looks = 1; ; looks++) {
    signal.throwIfAborted();
    let info = await findInfo(temporal, dag, id);
    const asks = !info && Date.now() >= askAt;
    // Temporal Cloud bills a query, and only a run that leaves the queue unstarted needs one to be noticed.
    if (asks) askAt = Date.now() + Math.min((Date.now() - began) / 2, LONGEST_BETWEEN_QUERIES);
    const pending = asks ? await isPendingIfKnown(temporal, dag, id) : info ? false : undefined;
    if (pending !== false) {
      wasQueued ||= pending === true;
      await delay(backoff(looks, 10, 2 * SECOND), undefined, { signal });
      continue;
    }
    info ??= await (wasQueued ? findInfo : infoOf)(temporal, dag, id);
    const state = info ? summariseRun(info).state : 'cancelled';
    const outcome = { dag, id, result: null, error: null };
    if (state === 'cancelled' || state === 'terminated') return { ...outcome, state };

    const ending = await poll.next();
    if (ending instanceof WorkflowFailedError) {
      if (state !== 'running') return { ...outcome, state: 'failed', error: messageOf(ending.cause ?? ending) };
    } else if (ending)
      return {
        ...outcome,
        state: 'success',
        result: ending.large ? await resultOf(temporal, dag, id) : (ending.result ?? null),
      };
  }
}

/** The result of a run or of one of its tasks, as far as it has one yet. */
export async function resultOf(temporal: TemporalConnection, dag: string, id: string, task?: string): Promise<Json> {
  const { workflowId, taskQueue } = await infoOf(temporal, dag, id);
  const reply = await temporal.ask<ResultReply>(workflowId, QUERY.result, task, { closed: true, queue: taskQueue });
  if ('error' in reply) throw invalid(reply.error);
  return reply.result;
}
