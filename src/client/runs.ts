import type { WorkflowExecutionInfo } from '@temporalio/client';
import { show, TidegateError } from '../model/errors.js';
import { runWorkflowId } from '../model/ids.js';
import { QUERY } from '../model/messages.js';
import type { RunMemo } from '../model/run.js';
import type { RunDescription, RunProgress, RunSummary } from '../model/views.js';
import { type Link, unlessGone } from './link.js';

const STATES: Record<string, RunSummary['state']> = {
  RUNNING: 'running',
  COMPLETED: 'success',
  CANCELLED: 'cancelled',
  TERMINATED: 'terminated',
};

export function summarise({
  workflowId,
  status,
  memo,
  startTime,
  closeTime,
}: Omit<WorkflowExecutionInfo, 'raw'>): RunSummary {
  const [, dag = '', id = ''] = workflowId.split(':');
  const { cause, events } = memo as unknown as RunMemo;
  const state = STATES[status.name] ?? 'failed';
  return {
    dag,
    id,
    state,
    cause,
    events,
    startedAt: startTime.toISOString(),
    endedAt: closeTime?.toISOString() ?? null,
  };
}

/** The runs that are active or ended last, newest first. `dag` must be a valid id, which needs no escaping. */
export function listRuns(link: Link, dag: string | undefined, limit: number): Promise<RunSummary[]> {
  const prefix = dag === undefined ? 'run' : `run:${dag}`;
  // ";" sorts right after ":". STARTS_WITH would ignore case on SQLite.
  const query = `WorkflowId BETWEEN '${prefix}:' AND '${prefix};' AND WorkflowType = 'tidegateRun'`;
  return link.call(async () => {
    const runs: RunSummary[] = [];
    for await (const info of link.client.workflow.list({ query, pageSize: Math.min(limit, 1000) })) {
      if (runs.push(summarise(info)) >= limit) break;
    }
    return runs.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  });
}

export async function describeRun(link: Link, dag: string, id: string): Promise<RunDescription> {
  const workflowId = runWorkflowId(dag, id);
  const info = await unlessGone(link.call(() => link.client.workflow.getHandle(workflowId).describe()));
  if (!info) {
    const message = `dag ${show(dag)} has no run ${show(id)}. "tidegate runs ${dag}" lists its runs.`;
    throw new TidegateError('not-found', message);
  }
  const progress = await link.ask<RunProgress>(workflowId, QUERY.status, null, { closed: true, queue: info.taskQueue });
  return { ...summarise(info), ...progress };
}
