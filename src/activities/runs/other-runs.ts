import { ApplicationFailure } from '@temporalio/activity';
import { awaitOutcome as outcomeOf } from '../../client/runs/outcome.js';
import { hasGraph, infoOf } from '../../client/runs/runs.js';
import { messageOf, show, TidegateError } from '../../model/base/errors.js';
import { runWorkflowId } from '../../model/base/ids.js';
import { QUERY } from '../../model/engine/messages.js';
import type { RunInput } from '../../model/runs/run.js';
import type { RunOutcome } from '../../model/runs/views.js';
import { type TemporalConnection, throughOutages } from '../../temporal/connection.js';
import { inputOf } from '../../temporal/history.js';

// What one run needs to know of another. A final error is marked so, or Temporal would try for ever.

export async function awaitOutcome(
  temporal: TemporalConnection,
  dag: string,
  id: string,
  signal: AbortSignal,
): Promise<RunOutcome> {
  try {
    return await throughOutages(signal, () => outcomeOf(temporal, dag, id, signal, true));
  } catch (error) {
    throw error instanceof TidegateError ? ApplicationFailure.nonRetryable(error.message) : error;
  }
}

export async function readEarlierRun(
  temporal: TemporalConnection,
  dag: string,
  id: string,
  query: string,
  body: unknown,
): Promise<unknown> {
  const workflowId = runWorkflowId(dag, id);
  try {
    const info = await infoOf(temporal, dag, id);
    if (await hasGraph(temporal, info))
      return await temporal.ask(workflowId, query, body, { closed: true, queue: info.taskQueue });
    if (query !== QUERY.plan) return null;
    const { run, plan } = await inputOf<RunInput>(temporal, { workflowId });
    return run.rerun ?? plan;
  } catch (error) {
    const code = error instanceof TidegateError ? error.code : undefined;
    if (code !== 'not-found' && code !== 'invalid') throw error;
    const reason = code === 'invalid' ? `cannot be read: ${messageOf(error)}` : 'is no longer in Temporal.';
    throw ApplicationFailure.nonRetryable(`the run ${show(id)} that it reruns ${reason}`);
  }
}
