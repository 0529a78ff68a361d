import { bytesToHex } from '@noble/hashes/utils.js';
import { invalid, show } from './errors.js';
import { byteLength, hash } from './json.js';
import { BUDGET, LIMITS } from './limits.js';

/** The workflow id of an asset's or an alias's log. */
export type LogId = string;

export const ENGINE_QUEUE = 'tidegate';
export const CATALOG_ID = 'tidegate:catalog';
export const OVERVIEW_ID = 'tidegate:board';

export const ID_PATTERN = /^[\p{L}\p{N}][\p{L}\p{N}\p{M}_.-]*$/u;

/** The ids that Airflow allows, but for those of only dots, which no URL can hold. */
export const AIRFLOW_DAG_ID = /^(?!\.+$)[\p{L}\p{N}_.-]{1,250}$/u;

/** DAG, task and run ids hold no colon, so that `run:<dag>:<run>` splits in only one way. */
export function checkId(value: unknown, what: string): string {
  if (typeof value !== 'string' || !ID_PATTERN.test(value) || byteLength(value) > LIMITS.idLength) {
    throw invalid(
      `${what} must be letters, digits, "_", "." or "-", start with a letter or digit, and fit in ${LIMITS.idLength} bytes, got ${show(value)}.`,
    );
  }
  return value;
}

/** `text` if it fits in `bytes`; otherwise its beginning and a hash of the whole. */
function fit(text: string, bytes: number): string {
  if (byteLength(text) <= bytes) return text;
  const ending = `~${hash(text, 24)}`;
  const kept = [...text].slice(0, bytes);
  while (byteLength(kept.join('')) + ending.length > bytes) kept.pop();
  return kept.join('') + ending;
}

export function assetLogId(uri: string): LogId {
  return fit(`asset:${uri}`, BUDGET.workflowIdBytes);
}

export function aliasLogId(name: string): LogId {
  return fit(`alias:${name}`, BUDGET.workflowIdBytes);
}

export function isAlias(log: LogId): boolean {
  return log.startsWith('alias:');
}

/** For a view that names a log by its URI or name, which an asset and an alias may share. */
export function aliasMark(log: LogId): { alias?: true } {
  return isAlias(log) ? { alias: true } : {};
}

/** A log's stand-in where many are listed. */
export function logTag(log: LogId): string {
  return hash(log, 10);
}

/** Padded, so that one log's pages sort by seq. */
export function pageId(log: LogId, epoch: number, from: number): string {
  return `page:${fit(log, 200)}:${epoch}:${String(from).padStart(12, '0')}`;
}

export function dagWorkflowId(dag: string): string {
  return `dag:${dag}`;
}

export function runWorkflowId(dag: string, run: string): string {
  return `run:${dag}:${run}`;
}

export function alertWorkflowId(dag: string, alert: string): string {
  return `alert:${dag}:${alert}`;
}

export function assetAlertWorkflowId(log: LogId, alert: string): string {
  return `alert:${fit(log, 200)}:${alert}`;
}

/** A partition key as part of a run id. It only helps people: the rest of the id keeps runs apart. */
export function slug(key: string): string {
  return key
    .replaceAll(':', '')
    .replace(/[^A-Za-z0-9_.-]+/g, '_')
    .slice(0, 40);
}

/** The name of the project's own queue, where its runs live. */
export const DEFAULT_QUEUE = 'default';

export function projectQueue(project: string, queue: string = DEFAULT_QUEUE): string {
  return queue === DEFAULT_QUEUE ? `tidegate:${project}` : fit(`tidegate/${queue}:${project}`, BUDGET.workflowIdBytes);
}

/** The project whose own queue this is. */
export function projectOfQueue(taskQueue: string): string {
  return taskQueue.slice(taskQueue.indexOf(':') + 1);
}

/** Beside each queue is one for work that never waits for a task's slot: alerts, callbacks, checks and a run's own steps. */
export function sideQueue(project: string, queue?: string): string {
  return sideOf(projectQueue(project, queue));
}

export function sideOf(taskQueue: string): string {
  return fit(`side/${taskQueue}`, BUDGET.workflowIdBytes);
}

export function poolWorkflowId(pool: string): string {
  return `pool:${pool}`;
}

/** `key` is a shared key, or names the one task that waits. */
export function sensorWorkflowId(project: string, key: string): string {
  return fit(`sensor:${project}:${key}`, BUDGET.workflowIdBytes);
}

export function childWorkflowId(dag: string, run: string, task: string): string {
  return fit(`task:${dag}:${run}:${task}`, BUDGET.workflowIdBytes);
}

/** The id of a run's nth rerun. Reruns of a rerun count on from it. */
export function rerunId(run: string, nth: number): string {
  return `${fit(run.replace(/\.r\d+$/, ''), LIMITS.idLength - 7).replace('~', '-')}.r${nth}`;
}

/** Which rerun a run's id says that it is, or 0. */
export function rerunNumberOf(run: string): number {
  return Number(/\.r(\d{1,4})$/.exec(run)?.[1] ?? 0);
}

export function manualRunId(now: number, random: Uint8Array): string {
  return `manual-${stamp(now)}-${bytesToHex(random)}`;
}

/** `2026-10-18T09:00:00.000Z` as `20261018T090000Z`, for run ids. */
export function stamp(at: number): string {
  return new Date(at).toISOString().replace(/[-:]|\.\d+/g, '');
}

/** A watcher's workflows: its owner's, its memory, its dead letters, and the parts of those that are large. */
export function watcherId(
  kind: 'watcher' | 'watched' | 'dead' | 'dead-parts',
  { project, name }: { project: string; name: string },
): string {
  return fit(`${kind}:${project}:${name}`, BUDGET.workflowIdBytes);
}

/** Watchers have queues of their own, so that they take no task's slot. */
export function watchQueue(project: string, queue: string | undefined): string {
  return fit(`watch/${projectQueue(project, queue)}`, BUDGET.workflowIdBytes);
}
