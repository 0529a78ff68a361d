import type { RawWorkflowExecutionInfo, WorkflowExecutionInfo } from '@temporalio/client';
import { executionInfoFromRaw } from '@temporalio/client/lib/helpers';
import { tsToMs } from '@temporalio/common';
import { iso } from '../model/base/time.js';
import { WORKFLOW } from '../model/engine/messages.js';
import type { TemporalConnection } from './connection.js';

// Every query of Temporal's visibility store is built here. That store compares text in its database's collation, so no
// query puts ids in order: a range of ids that holds in byte order matches nothing on an ordinary PostgreSQL.

/** The most that Temporal gives in one call, by default. */
export const PAGE_SIZE = 1000;

/** Elasticsearch takes 1,024 terms in a query. Past this many, all runs are listed and the client picks. */
export const MOST_PREFIXES = 500;

/** Some workflows. SQLite and MySQL ignore case, so `query` may match more, and `has` tells by the id which are meant. */
export interface Selection {
  query: string;
  has?(workflowId: string): boolean;
}

/** Temporal escapes these in MySQL's way for every database, so on the others a text that has one matches nothing. */
const UNSENDABLE = /["\\\p{Cc}].*/su;

function quoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Temporal itself escapes the wildcards of LIKE. */
function startsWith(prefix: string): string {
  return `WorkflowId STARTS_WITH ${quoted(prefix.replace(UNSENDABLE, ''))}`;
}

export function withIdPrefix(prefix: string): Selection {
  return { query: startsWith(prefix), has: (id) => id.startsWith(prefix) };
}

export function withId(workflowId: string): Selection {
  const query = UNSENDABLE.test(workflowId) ? startsWith(workflowId) : `WorkflowId = ${quoted(workflowId)}`;
  return { query, has: (id) => id === workflowId };
}

export function ofTypes(types: string[], status: 'Running' | 'Terminated'): Selection {
  return { query: `WorkflowType IN (${types.map(quoted).join(', ')}) AND ExecutionStatus = '${status}'` };
}

/** The runs of these DAGs, or of all. */
export function runsOf(dags?: string | string[]): Selection {
  const query = `WorkflowType = '${WORKFLOW.run}'`;
  if (dags === undefined) return { query };
  const ids = new Set([dags].flat());
  const terms = ids.size > MOST_PREFIXES ? [] : [anyOf([...ids].map((dag) => startsWith(`run:${dag}:`)))];
  return { query: [query, ...terms].join(' AND '), has: (id) => ids.has(/^run:([^:]*):/.exec(id)?.[1] ?? '') };
}

/** The terms form a balanced tree, because each store limits how deep a query may be. */
function anyOf(terms: string[]): string {
  if (terms.length <= 3) return `(${terms.join(' OR ')})`;
  const half = Math.ceil(terms.length / 2);
  return `(${anyOf(terms.slice(0, half))} OR ${anyOf(terms.slice(half))})`;
}

/** Conditions that narrow a selection. As with ids, a store may match more task queues than those that are named. */
export const TERMS = {
  statusIn: (statuses: string[]): string => `ExecutionStatus IN (${statuses.map(quoted).join(', ')})`,
  onQueues: (queues: string[]): string[] =>
    queues.length > MOST_PREFIXES || queues.some((queue) => UNSENDABLE.test(queue))
      ? []
      : [`TaskQueue IN (${queues.map(quoted).join(', ')})`],
  startedBefore: (at: number): string => `StartTime < ${quoted(iso(at))}`,
  closedBefore: (at: number): string => `ExecutionStatus != 'Running' AND CloseTime < ${quoted(iso(at))}`,
  openOrClosedSince: (at: number): string => `(ExecutionStatus = 'Running' OR CloseTime >= ${quoted(iso(at))})`,
  closedOrStartedBefore: (at: number): string => `(ExecutionStatus != 'Running' OR StartTime < ${quoted(iso(at))})`,
};

/** Adds conditions on statuses or times. */
export function narrowed(selection: Selection, ...terms: string[]): Selection {
  return { ...selection, query: [selection.query, ...terms].join(' AND ') };
}

/**
 * Open workflows first, and then those that closed last. A page that is throttled is asked for again by itself. A
 * caller that may need only a few makes the first page that small.
 */
export async function* listWorkflows(
  temporal: TemporalConnection,
  selection: Selection,
  firstPageSize: number = PAGE_SIZE,
): AsyncGenerator<WorkflowExecutionInfo> {
  const { namespace, loadedDataConverter } = temporal.client.options;
  for await (const raw of listRaw(temporal, selection, firstPageSize))
    yield executionInfoFromRaw(raw, loadedDataConverter, raw, namespace);
}

/** The running workflows of some types, by id. Newer servers mark as stuck one whose workflow tasks keep failing. */
export async function listRunning(
  temporal: TemporalConnection,
  types: string[],
): Promise<Map<string, { startedAt: number; isStuck: boolean }>> {
  const running = new Map<string, { startedAt: number; isStuck: boolean }>();
  for await (const { execution, startTime, searchAttributes } of listRaw(temporal, ofTypes(types, 'Running'))) {
    const isStuck = searchAttributes?.indexedFields?.TemporalReportedProblems !== undefined;
    running.set(execution?.workflowId ?? '', { startedAt: tsToMs(startTime), isStuck });
  }
  return running;
}

async function* listRaw(
  temporal: TemporalConnection,
  { query, has = () => true }: Selection,
  firstPageSize: number = PAGE_SIZE,
): AsyncGenerator<RawWorkflowExecutionInfo> {
  const { workflowService, options } = temporal.client;
  const { namespace } = options;
  let pageSize = Math.min(firstPageSize, PAGE_SIZE);
  let nextPageToken: Uint8Array | undefined;
  do {
    const request = { namespace, query, pageSize, nextPageToken };
    const page = await temporal.call(() => workflowService.listWorkflowExecutions(request));
    yield* page.executions.filter((raw) => has(raw.execution?.workflowId ?? ''));
    [pageSize, nextPageToken] = [PAGE_SIZE, page.nextPageToken];
  } while (nextPageToken?.length);
}

/** No fewer than the selection has, and more where other ids differ from its own only by case or accents. */
export async function countWorkflows(temporal: TemporalConnection, { query }: Selection): Promise<number> {
  return (await temporal.call(() => temporal.client.workflow.count(query))).count;
}
