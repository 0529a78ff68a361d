import { clip, messageOf } from '../../model/base/errors.js';
import { isAlias } from '../../model/base/ids.js';
import { type JsonObject, sizeOf } from '../../model/base/json.js';
import { BUDGET, formatBytes, LIMITS } from '../../model/base/limits.js';
import { follows } from '../../model/base/rules.js';
import { backoff, DAY, formatDuration, SECOND } from '../../model/base/time.js';
import {
  type AttemptEnd,
  type Failed,
  failed,
  type Report,
  type Skipped,
  type TaskFailure,
  type TaskInput,
} from '../../model/runs/attempt.js';
import type { Remember } from '../../model/runs/requests.js';
import { type CallbackKind, type TaskSpec, taskOf } from '../../model/runs/task-spec.js';
import { writesFor } from '../base/state-values.js';
import { argumentsOf } from './arguments.js';
import { withoutGivenResults } from './control/marks.js';
import { checkChoice, endTask } from './graph.js';
import { type Instance, type RunState, setState } from './state.js';

/** Attempts that cost none of a task's `retries` are capped too, so that a task that kills its worker ends. */
const FREE_ATTEMPTS = { lost: 5, unknown: 40 } as const;
const NOT_REPEATED = `It may have done its work, and has onWorkerLost: "fail". Check that before you rerun it.`;
/** Teardowns may go this far past a run's limits, so that work which has used them up leaves nothing behind. */
const ROOM_FOR_TEARDOWNS = 1.25;
const LEAST_LOG = 512;
/** About how far tasks that write side by side can take a run past its limit. */
const UNASKED_WRITES = 500;

/** The input of a task's next attempt, or its failure if that would overflow the run's history. */
export function beginAttempt(
  state: RunState,
  instance: Instance,
  now: number,
): { input: TaskInput; bytes: number } | Failed {
  const { spec } = instance.node;
  const { rules, run, plan } = state;
  instance.startedAt ??= now;
  const input = {
    ...(follows(rules, 'noOlderCode') && { rules }),
    run: withoutGivenResults(run),
    project: plan.project,
    version: plan.version,
    task: spec.id,
    shape: spec.shape,
    index: instance.index,
    item: instance.item,
    attempt: instance.attempts + 1,
    failed: instance.failures.failed,
    handedBack: instance.failures.unknown,
    ...argumentsOf(state, instance),
    state: instance.saved,
    key: instance.key,
    ...(follows(rules, 'resumedTasks') && { lastWait: instance.lastWait }),
    ...(instance.remote && { remote: instance.remote }),
    stateWrites: writeAllowance(state),
    ...(spec.waits ? { until: timesOutAt(instance) } : { timeout: spec.timeout }),
    runStartedAt: run.rerun?.firstStartedAt ?? state.startedAt,
    logBytes: logAllowance(state),
  } as TaskInput;
  const bytes = sizeOf(input);
  const overflow = overflowOf(state, bytes, spec.teardown ? ROOM_FOR_TEARDOWNS : 1);
  if (overflow) return failed(overflow, 'fail');
  state.attempts++;
  state.bytes += bytes;
  instance.attempts++;
  setState(state, instance, 'running');
  return { input, bytes };
}

/** Forgets an attempt that no worker had the code for. */
export function undoAttempt(state: RunState, instance: Instance): void {
  state.attempts--;
  if (--instance.attempts === 0) delete instance.startedAt;
}

/** When a task that waits gives up. It counts from the first attempt, so no retry or restart moves it. */
export function timesOutAt({ node, startedAt }: Instance): number | undefined {
  return node.spec.timeout === undefined || startedAt === undefined ? undefined : startedAt + node.spec.timeout;
}

export function timedOut({ timeout = 0, skipOnTimeout }: TaskSpec): Skipped | Failed {
  const message = `it timed out after ${formatDuration(timeout)}`;
  return skipOnTimeout ? { state: 'skipped', reason: message } : failed(message, 'fail');
}

/** How many bytes of task log an attempt may keep in the history. It is less in a large run, or after many retries. */
export function logAllowance({ instances, logBytes }: RunState): number {
  const share = logBytes > BUDGET.runLogBytes ? 0 : Math.floor(BUDGET.runLogBytes / Math.max(instances, 1));
  return Math.min(Math.max(share, LEAST_LOG), LIMITS.logTailBytes);
}

/**
 * How many more writes of state an attempt may send without asking again. Each is a signal, which a run cannot refuse,
 * and Temporal gives a workflow 10,000 in all. The shares are small enough to leave every attempt one for its reply.
 * The writes must fit into the run's history too.
 */
export function writeAllowance({ instances, stateWrites, bytes }: RunState): number {
  const share = Math.ceil(UNASKED_WRITES / instances);
  const fitting = Math.floor((LIMITS.runBytes * ROOM_FOR_TEARDOWNS - bytes) / BUDGET.stateWriteBytes);
  return Math.max(Math.min(share, LIMITS.stateWritesPerRun - stateWrites, fitting), 0);
}

function overflowOf(state: RunState, bytes: number, room: number): string | undefined {
  const remedy = 'Store large data elsewhere and pass its location.';
  if (bytes > LIMITS.taskInputBytes) {
    return `the results that it needs take ${formatBytes(bytes)}, over the limit of ${formatBytes(LIMITS.taskInputBytes)}. ${remedy}`;
  }
  if (state.bytes + bytes > LIMITS.runBytes * room) {
    return `the run's tasks have passed on more than ${formatBytes(LIMITS.runBytes)}, the limit. ${remedy}`;
  }
  if (state.attempts >= LIMITS.attemptsPerRun * room) {
    return `the run has made ${LIMITS.attemptsPerRun} attempts, the limit. Split the DAG, or lower its retries.`;
  }
  return undefined;
}

export function noteReport(
  state: RunState,
  instance: Instance | undefined,
  { log, ranVersion, begunAt }: Report,
): void {
  if (log) state.logBytes += sizeOf(log);
  if (instance && ranVersion !== undefined) instance.ranVersion = ranVersion;
  if (instance && begunAt !== undefined && instance.attempts === 1) instance.begunAt = begunAt;
}

/** An attempt that was given up for lost may still be running. Only the newest attempt's writes count. */
export function saveTaskState(state: RunState, { task, attempt, state: saved }: Remember): void {
  const id = taskOf(task);
  const instance = state.nodes.find(({ spec }) => spec.id === id)?.instances.find((each) => each.id === task);
  state.bytes += sizeOf(saved);
  state.stateWrites += writesFor(saved);
  if (instance?.attempts === attempt) setSavedState(instance, saved);
}

export function setSavedState(instance: Instance, saved: JsonObject): void {
  instance.saved = saved;
  // This is newer than what its last poll has.
  if (instance.lastWait && 'poll' in instance.lastWait) delete instance.lastWait;
}

/** A branch that chooses what does not follow it has failed. */
export function withChoiceChecked({ node }: Instance, end: AttemptEnd): AttemptEnd {
  try {
    if (end.state === 'success' && end.follow) checkChoice(node, end.follow);
    return end;
  } catch (error) {
    return failed(messageOf(error), 'fail');
  }
}

/** Whether the task's policy has still to be asked about a failure, and its answer would matter. */
export function needsVerdict({ node: { spec }, failures }: Instance, end: AttemptEnd): end is Failed {
  const open = end.state === 'failed' && end.kind === 'failed' && end.verdict === undefined;
  return open && spec.hasPolicy === true && failures.failed < spec.retries && !mustNotRepeat(spec, end);
}

/** Whether another attempt could repeat work that the task's author wants done at most once. */
function mustNotRepeat({ onWorkerLost, waits }: TaskSpec, { kind, beforeWork, interrupted }: Failed): boolean {
  // A task that only waits has no work to repeat.
  if (onWorkerLost !== 'fail' || waits) return false;
  return kind === 'lost' ? !beforeWork : interrupted === true;
}

export interface AttemptConclusion {
  /** The wait before the next attempt. Left out if the task has ended. */
  retryIn?: number;
  callback?: CallbackKind;
  /** The tasks that may start now. */
  ready: Instance[];
}

export function concludeAttempt(state: RunState, instance: Instance, end: AttemptEnd, now: number): AttemptConclusion {
  if (end.state === 'skipped') {
    return { callback: 'skipped', ready: endTask(state, instance, { state: 'skipped', message: end.reason }, now) };
  }
  if (end.state === 'success') {
    state.bytes += sizeOf([end.result, end.emissions]) + sizeOf(end.numberTypes);
    for (const { log, uri } of end.emissions) if (!isAlias(log)) state.emitted.add(uri);
    const { result, numberTypes, follow } = end;
    instance.succeeded = true;
    return {
      callback: 'success',
      ready: endTask(state, instance, { state: 'success', result, numberTypes, follow }, now),
    };
  }
  const { spec } = instance.node;
  const isFinal = mustNotRepeat(spec, end);
  const message = isFinal ? `${clip(end.message, 380).replace(/\.$/, '')}. ${NOT_REPEATED}` : clip(end.message, 500);
  const { kind, count } = countFailure(state, instance, end);
  const retryIn = isFinal ? undefined : delayAfter(spec, { ...end, kind }, count);
  if (retryIn === undefined) {
    state.control.firstFailed ??= instance;
    return { callback: 'failure', ready: endTask(state, instance, { state: 'failed', message }, now) };
  }
  instance.message = message;
  setState(state, instance, 'retrying');
  return { retryIn, callback: kind === 'failed' ? 'retry' : undefined, ready: [] };
}

/** Counts a failure, and says which allowance pays for it and how much of that is now spent. */
function countFailure({ rules }: RunState, { failures }: Instance, end: Failed): { kind: TaskFailure; count: number } {
  const { kind } = end;
  if (!follows(rules, 'freeDrains')) return { kind, count: ++failures[kind] };
  if (end.drained) return { kind, count: 0 };
  failures[kind]++;
  const paidLosses = Math.max(failures.lost - FREE_ATTEMPTS.lost, 0);
  const spendsRetry = kind === 'failed' || (kind === 'lost' && paidLosses > 0);
  return spendsRetry ? { kind: 'failed', count: failures.failed + paidLosses } : { kind, count: failures[kind] };
}

function delayAfter(spec: TaskSpec, { kind, verdict }: Failed, count: number): number | undefined {
  if (count > (kind === 'failed' ? spec.retries : FREE_ATTEMPTS[kind]) || verdict === 'fail') return undefined;
  if (kind !== 'failed') return kind === 'lost' ? 0 : backoff(count, 250, 30 * SECOND);
  if (typeof verdict === 'number') return verdict;
  const { retryDelay, retryBackoff = 1, maxRetryDelay = Math.max(retryDelay, DAY) } = spec;
  return retryDelay && Math.ceil(Math.min(retryDelay * retryBackoff ** (count - 1), maxRetryDelay));
}
