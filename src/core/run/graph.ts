import { clip, show } from '../../model/errors.js';
import { isAlias } from '../../model/ids.js';
import { type Json, sizeOf } from '../../model/json.js';
import { formatBytes, LIMITS } from '../../model/limits.js';
import type { RunInfo, TaskFailure, TaskInput, TaskOutput } from '../../model/run.js';
import type { TaskSpec } from '../../model/spec.js';
import { backoff, isoOrNull, SECOND } from '../../model/time.js';
import type { RunProgress, TaskState } from '../../model/views.js';

/** Attempts that cost none of a task's `retries` are capped too, so that a task that kills its worker ends. */
export const FREE_ATTEMPTS = { lost: 5, unknown: 40 } as const;

interface TaskProgress {
  spec: TaskSpec;
  state: TaskState;
  /** Needed tasks that have not ended. */
  unmet: number;
  neededBy: number[];
  attempts: number;
  failures: Record<TaskFailure, number>;
  startedAt?: number;
  endedAt?: number;
  message?: string;
  result?: Json;
}

export interface RunState {
  run: RunInfo;
  tasks: TaskProgress[];
  /** What the run has written to its history so far. */
  attempts: number;
  bytes: number;
  /** URIs of the assets that it has emitted on. */
  emitted: Set<string>;
}

/** The state of a new run, and the tasks that start at once. */
export function newRun(run: RunInfo, specs: TaskSpec[]): { state: RunState; ready: number[] } {
  const tasks = specs.map(
    (spec): TaskProgress => ({
      spec,
      state: 'waiting',
      unmet: spec.needs.length,
      neededBy: [],
      attempts: 0,
      failures: { failed: 0, lost: 0, unknown: 0 },
    }),
  );
  for (const [index, { needs }] of specs.entries()) for (const need of needs) tasks[need]?.neededBy.push(index);
  const ready = specs.flatMap(({ needs }, index) => (needs.length === 0 ? [index] : []));
  return { state: { run, tasks, attempts: 0, bytes: 0, emitted: new Set() }, ready };
}

export function taskAt(state: RunState, index: number): TaskProgress {
  return state.tasks[index] as TaskProgress;
}

/** The input of a task's next attempt. Null, with the task failed, if that would overflow the run's history. */
export function beginAttempt(state: RunState, index: number, now: number): { input: TaskInput; bytes: number } | null {
  const task = taskAt(state, index);
  const { id, timeout } = task.spec;
  const args = Object.fromEntries(task.spec.args.map(([name, need]) => [name, taskAt(state, need).result]));
  const input = { run: state.run, task: id, attempt: task.attempts + 1, args, timeout } as TaskInput;
  const bytes = sizeOf(input);
  const overflow = overflowOf(state, bytes);
  if (overflow) {
    Object.assign(task, { state: 'failed', message: overflow });
    return null;
  }
  state.attempts++;
  state.bytes += bytes;
  Object.assign(task, { state: 'running', attempts: input.attempt, startedAt: task.startedAt ?? now });
  return { input, bytes };
}

function overflowOf(state: RunState, bytes: number): string | undefined {
  const remedy = 'Store large data elsewhere and pass its location.';
  if (bytes > LIMITS.taskInputBytes) {
    return `the results that it needs take ${formatBytes(bytes)}, over the limit of ${formatBytes(LIMITS.taskInputBytes)}. ${remedy}`;
  }
  if (state.bytes + bytes > LIMITS.runBytes) {
    return `the run's tasks have passed on more than ${formatBytes(LIMITS.runBytes)}, the limit. ${remedy}`;
  }
  if (state.attempts >= LIMITS.attemptsPerRun) {
    return `the run has made ${LIMITS.attemptsPerRun} attempts, the limit. Split the DAG, or lower its retries.`;
  }
  return undefined;
}

export function recordOutput(state: RunState, index: number, output: TaskOutput): void {
  state.bytes += sizeOf(output);
  const task = taskAt(state, index);
  if (output.state === 'success')
    for (const { log, uri } of output.emissions) if (!isAlias(log)) state.emitted.add(uri);
  task.state = output.state;
  task.message = output.state === 'skipped' ? output.reason : undefined;
  task.result = output.state === 'success' ? output.result : undefined;
}

/** How long to wait before the next attempt. Null, with the task failed, if there is none. */
export function recordFailure(state: RunState, index: number, kind: TaskFailure, message: string): number | null {
  const task = taskAt(state, index);
  const count = ++task.failures[kind];
  const allowed = kind === 'failed' ? task.spec.retries : FREE_ATTEMPTS[kind];
  task.message = clip(message, 500);
  task.state = count > allowed ? 'failed' : 'retrying';
  if (task.state === 'failed') return null;
  if (kind === 'unknown') return backoff(count, 250, 30 * SECOND);
  return kind === 'lost' ? 0 : task.spec.retryDelay;
}

/** Passes a task's ending down the graph, and returns the tasks that may start now. */
export function endTask(state: RunState, index: number, now: number): number[] {
  const ready: number[] = [];
  const ended = [taskAt(state, index)];
  for (let task = ended.pop(); task; task = ended.pop()) {
    task.endedAt = now;
    for (const next of task.neededBy) {
      const downstream = taskAt(state, next);
      if (--downstream.unmet > 0) continue;
      const upstream = downstream.spec.needs.map((need) => taskAt(state, need).state);
      if (upstream.every((each) => each === 'success')) ready.push(next);
      else {
        downstream.state = upstream.some(isFailure) ? 'upstream_failed' : 'skipped';
        ended.push(downstream);
      }
    }
  }
  return ready;
}

function isFailure(state: TaskState): boolean {
  return state === 'failed' || state === 'upstream_failed';
}

/** Why the run failed, or null if it succeeded. As in Airflow, its last tasks decide. */
export function failureOf({ tasks }: RunState): string | null {
  if (!tasks.some((task) => task.neededBy.length === 0 && isFailure(task.state))) return null;
  const [first, ...others] = tasks.filter((task) => task.state === 'failed');
  const more = others.length > 0 ? ` (and ${others.length} more failed)` : '';
  return `task ${show(first?.spec.id)} failed: ${first?.message}${more}`;
}

export function describeRun({ run, tasks, emitted }: RunState): RunProgress {
  return {
    emitted: [...emitted].slice(0, LIMITS.emitsPerTask),
    taken: run.taken.map(({ uri, count, spans }) => ({
      asset: uri,
      count,
      seqs: spans.map(({ from, to }) => [from, to]),
    })),
    tasks: tasks.map(({ spec, state, attempts, startedAt, endedAt, message }) => ({
      id: spec.id,
      state,
      attempts,
      startedAt: isoOrNull(startedAt),
      endedAt: isoOrNull(endedAt),
      message: message ?? null,
    })),
  };
}
