import { setTimeout as delay } from 'node:timers/promises';
import pMap from 'p-map';
import { dagWorkflowId, ENGINE_QUEUE } from '../../model/base/ids.js';
import { backoff, SECOND } from '../../model/base/time.js';
import type { ProjectSpec } from '../../model/dags/spec.js';
import type { TemporalConnection } from '../../temporal/connection.js';

// Every log and DAG of a namespace shares one task queue. Thousands that were started at once would keep the other DAGs'
// events and queries waiting behind them.

/** Up to this many workflows are told with no wait. */
const MANY = 200;
const BATCH = 16;
/** How many calls are under way at once when no other DAG can be delayed by them. */
const ALONE_AT_ONCE = 64;
/** A worker that has just stopped still counts as there, and a deploy needs none. */
const BATCH_TIMEOUT = 30 * SECOND;

export interface Pace {
  /** Whether the namespace has no DAG that could be kept waiting. */
  isAlone?: boolean;
  onTold?(count: number): void;
}

/** Calls `tell` for each workflow. If they are many and others share the workers, it keeps two batches ahead at most. */
export async function tellPaced(
  temporal: TemporalConnection,
  ids: string[],
  tell: (id: string) => Promise<unknown>,
  { isAlone, onTold }: Pace = {},
): Promise<void> {
  let told = 0;
  let hasFailed = false;
  const tellAll = (some: string[], concurrency: number): Promise<unknown> =>
    pMap(some, (id) => tell(id).then(count), { concurrency }).catch((error: unknown) => {
      hasFailed = true;
      throw error;
    });
  // Calls that are under way when one fails still end, after the error has been shown.
  const count = (): void => (hasFailed ? undefined : onTold?.(++told));
  onTold?.(0);
  let next = 0;
  let isPaced = !isAlone && ids.length > MANY && (await temporal.hasPollers(ENGINE_QUEUE));
  for (; isPaced && next < ids.length; next += BATCH) {
    await tellAll(ids.slice(next, next + BATCH), BATCH);
    isPaced = next === 0 || (await isHandled(temporal, ids[next - 1] as string));
  }
  await tellAll(ids.slice(next), isAlone ? ALONE_AT_ONCE : BATCH);
}

export function inOrderTold({ dags, logs }: ProjectSpec): string[] {
  return [...dags.map(({ id }) => dagWorkflowId(id)), ...logs.map(({ log }) => log)];
}

/** Whether the workers are far behind with workflows that were told in this order. */
export async function hasBacklog(temporal: TemporalConnection, ids: string[]): Promise<boolean> {
  return ids.length > MANY && (await hasTask(temporal, ids.at(-MANY / 2) as string));
}

/** Waits while a worker gets through many workflows that were told, in this order, before it was running. */
export async function awaitBacklog(temporal: TemporalConnection, ids: string[]): Promise<void> {
  if (ids.length <= MANY || !(await hasTask(temporal, ids.at(-1) as string))) return;
  for (let index = (ids.length - 1) % BATCH; index < ids.length; index += BATCH) {
    if (!(await isHandled(temporal, ids[index] as string))) return;
  }
}

/** Whether a worker gets to the workflow in time. */
async function isHandled(temporal: TemporalConnection, id: string): Promise<boolean> {
  const deadline = Date.now() + BATCH_TIMEOUT;
  for (let looks = 1; await hasTask(temporal, id); looks++) {
    if (Date.now() > deadline) return false;
    await delay(backoff(looks, 20, 250));
  }
  return true;
}

async function hasTask(temporal: TemporalConnection, id: string): Promise<boolean> {
  return Boolean((await temporal.describe(id))?.raw.pendingWorkflowTask);
}
