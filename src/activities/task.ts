import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import type { Logger } from 'pino';
import type { CatalogStore } from '../client/catalog.js';
import { type Link, patiently } from '../client/link.js';
import type { TaskContext } from '../define/context.js';
import type { Dag } from '../define/dag.js';
import type { TaskDefinition } from '../define/task.js';
import { clip, invalid, messageOf, show, TidegateError } from '../model/errors.js';
import { toJson } from '../model/json.js';
import { LIMITS } from '../model/limits.js';
import { TASK_FAILURE, type TaskFailure, type TaskInput, type TaskOutput } from '../model/run.js';
import { formatDuration } from '../model/time.js';
import { contextFor, Skip } from './context.js';
import { withHeartbeat } from './heartbeat.js';
import { Outlets } from './outlets.js';

export interface TaskHost {
  link: Link;
  store: CatalogStore;
  logger: Logger;
  /** The newest loaded version of a DAG that has what is needed. */
  dagWith(id: string, has: (dag: Dag) => unknown): Dag | undefined;
}

/** Runs one attempt of a task. */
export async function runTask(host: TaskHost, input: TaskInput): Promise<TaskOutput> {
  const { run, task, attempt } = input;
  const dag = host.dagWith(run.dag, ({ tasks }) => tasks.has(task));
  const definition = dag?.tasks.get(task);
  const logger = host.logger.child({ dag: run.dag, run: run.id, task, attempt });
  if (!dag || !definition) {
    const message = `no worker has task ${show(task)} of dag ${show(run.dag)}. Start one with the deployed file.`;
    logger.warn(message);
    throw failure('unknown', message);
  }

  const activity = Context.current();
  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) =>
    stop.signal.addEventListener('abort', () => reject(stop.signal.reason)),
  );
  activity.cancellationSignal.addEventListener('abort', () => stop.abort(activity.cancellationSignal.reason));
  const timer = startTimeout(input.timeout, stop);
  const skip = { called: false, reason: undefined as string | undefined };
  const outlets = new Outlets(definition.options.outlets ?? []);

  try {
    const context = contextFor({ link: host.link, dag, input, outlets, logger, signal: stop.signal, skip });
    const output = await withHeartbeat(() =>
      Promise.race([execute(host, definition, context, input, outlets), stopped]),
    );
    if (skip.called) throw new Skip();
    logger.info('task succeeded');
    return output;
  } catch (error) {
    if (activity.cancellationSignal.aborted) {
      throw activity.cancellationDetails?.workerShutdown
        ? failure('lost', 'its worker was stopped')
        : new CancelledFailure('cancelled');
    }
    if (skip.called && !stop.signal.aborted) {
      logger.info({ reason: skip.reason }, 'task skipped');
      return { state: 'skipped', reason: skip.reason };
    }
    const cause = stop.signal.aborted ? stop.signal.reason : error;
    logger.error(cause instanceof TidegateError ? {} : { err: cause }, `task failed: ${clip(messageOf(cause), 2000)}`);
    throw failure('failed', messageOf(cause), cause);
  } finally {
    clearTimeout(timer);
  }
}

/** Node's timers end at 24 days. A longer timeout is left to Temporal. */
function startTimeout(timeout: number | undefined, stop: AbortController): NodeJS.Timeout | undefined {
  if (timeout === undefined || timeout >= 2 ** 31) return undefined;
  return setTimeout(
    () => stop.abort(invalid(`it took longer than its timeout of ${formatDuration(timeout)}`)),
    timeout,
  );
}

async function execute(
  host: TaskHost,
  { body }: TaskDefinition,
  context: TaskContext,
  input: TaskInput,
  outlets: Outlets,
): Promise<TaskOutput> {
  const returned = await body(context, input.args);
  const result = returned === undefined ? undefined : toJson(returned, 'its result', LIMITS.resultBytes);
  return {
    state: 'success',
    result,
    emissions: await patiently(context.signal, () => outlets.emissions(input, host.store)),
  };
}

function failure(kind: TaskFailure, message: string, cause?: unknown): ApplicationFailure {
  const error = ApplicationFailure.nonRetryable(clip(message, 1000), TASK_FAILURE[kind]);
  // Only the user's own stack helps in Temporal Web, and a failure has to stay small.
  error.stack = cause instanceof Error && !(cause instanceof TidegateError) ? clip(cause.stack ?? '', 3000) : '';
  return error;
}
