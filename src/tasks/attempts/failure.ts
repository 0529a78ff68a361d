import { clip, messageOf, TidegateError } from '../../model/base/errors.js';
import type { Verdict } from '../../model/runs/attempt.js';
import type { LogWriter } from '../logs/attempt-log.js';
import { MemoryError } from '../processes/memory.js';
import { ProcessError } from '../processes/task-process.js';
import { RemoteFailure } from '../remote/shape.js';
import { type Stop, TimeoutError } from '../scope.js';
import type { Attempt } from './attempt.js';
import { askPolicyAbout } from './policy.js';

/** A failure that is the task's own, with its secrets masked. */
export interface OwnFailure {
  message: string;
  name?: string;
  /** Empty unless the user's code threw it. No other stack helps. */
  stack: string;
  verdict?: Verdict;
  interrupted?: true;
}

/** Logs the error that has ended an attempt, and has the task's retry policy judge it. */
export async function reportFailure(
  error: unknown,
  attempt: Attempt | undefined,
  log: LogWriter,
  stop: Stop,
): Promise<OwnFailure> {
  const { masks } = log;
  const message = masks.text(messageOf(error));
  log.write('error', `task failed: ${clip(message, 2000)}`, isUsers(error) ? { err: error } : {});
  const name = error instanceof Error ? clip(masks.text(String(error.name)), 200) : undefined;
  const stack = isUsers(error) ? masks.text(String(error.stack ?? '')) : '';
  const interrupted = wasInterrupted(error) || undefined;
  return { message, name, stack, interrupted, verdict: await verdictOn(error, attempt, stop) };
}

async function verdictOn(error: unknown, attempt: Attempt | undefined, stop: Stop): Promise<Verdict | undefined> {
  // A shared check fails for several tasks, each with a policy of its own.
  if (attempt?.input.shared) return undefined;
  if (!attempt?.spec.hasPolicy) return attempt?.verdict ?? 'retry';
  const { host, code, log, input } = attempt;
  const question = { dag: input.run.dag, task: input.task, attempt: input.attempt };
  return attempt.verdict ?? askPolicyAbout(error, question, { host, project: code.project, log }, stop);
}

/** Whether something ended the task's code before it could say how its work went. A signal leaves a command no exit code. */
function wasInterrupted(error: unknown): boolean {
  if (error instanceof TidegateError) return 'exitCode' in error && error.exitCode === null;
  return [TimeoutError, ProcessError, MemoryError].some((type) => error instanceof type);
}

function isUsers(error: unknown): error is Error {
  const ours = [TidegateError, TimeoutError, ProcessError, MemoryError, RemoteFailure];
  return error instanceof Error && !ours.some((type) => error instanceof type);
}
