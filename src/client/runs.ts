import type { WorkflowExecutionInfo } from '@temporalio/client';
import { show, TidegateError } from '../model/errors.js';
import { runWorkflowId } from '../model/ids.js';
import { QUERY, WORKFLOW } from '../model/messages.js';
import type { Ending } from '../model/questions.js';
import type { RunMemo } from '../model/run.js';
import { isoOrNull } from '../model/time.js';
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
  const { cause, events, logicalDate, partition = null } = memo as unknown as RunMemo;
  const state = STATES[status.name] ?? 'failed';
  return {
    dag,
    id,
    state,
    cause,
    events,
    logicalDate: isoOrNull(logicalDate),
    partition,
    startedAt: startTime.toISOString(),
    endedAt: closeTime?.toISOString() ?? null,
  };
}

/** How a run has ended, or undefined while it runs. One that is gone counts as terminated. */
export async function endingOf(link: Link, workflowId: string): Promise<Ending | undefined> {
  const info = await unlessGone(link.call(() => link.client.workflow.getHandle(workflowId).describe()));
  const state = info ? summarise(info).state : 'terminated';
  const [, , id = ''] = workflowId.split(':');
  return state === 'running'
    ? undefined
    : { id, state, at: Math.min(info?.closeTime?.getTime() ?? Date.now(), Date.now()) };
}

/** `dag` must be a valid id, which needs no escaping. */
export function runsQuery(dag: string | undefined): string {
  const prefix = dag === undefined ? 'run' : `run:${dag}`;
  // ";" sorts right after ":". STARTS_WITH would ignore case on SQLite.
  return `WorkflowId BETWEEN '${prefix}:' AND '${prefix};' AND WorkflowType = '${WORKFLOW.run}'`;
}

/** The runs that are active or ended last, newest first. */
export function listRuns(link: Link, dag: string | undefined, limit: number): Promise<RunSummary[]> {
  const query = runsQuery(dag);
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
