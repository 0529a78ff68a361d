import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import type { Logger } from 'pino';
import type { CatalogStore } from '../client/catalog.js';
import type { Link } from '../client/link.js';
import { type Alias, type AnyAsset, isAssetOrAlias, notAnAsset } from '../define/asset.js';
import type { LogMethod, TaskContext, TaskLog } from '../define/context.js';
import type { Dag } from '../define/dag.js';
import type { TaskDefinition } from '../define/task.js';
import { clip, invalid, messageOf, show, TidegateError } from '../model/errors.js';
import { toJson } from '../model/json.js';
import { LIMITS } from '../model/limits.js';
import { TASK_FAILURE, type TaskFailure, type TaskInput, type TaskOutput } from '../model/run.js';
import { formatDuration } from '../model/time.js';
import { history, triggering } from './events.js';
import { withHeartbeat } from './heartbeat.js';
import { Outlets } from './outlets.js';

export interface TaskHost {
  link: Link;
  store: CatalogStore;
  logger: Logger;
  /** The newest loaded version of a DAG that has this task. */
  dagWith(id: string, task: string): Dag | undefined;
}

class Skip extends Error {}

/** Runs one attempt of a task. */
export async function runTask(host: TaskHost, input: TaskInput): Promise<TaskOutput> {
  const { run, task, attempt } = input;
  const dag = host.dagWith(run.dag, task);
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
    const context = contextFor({ host, dag, input, outlets, logger, signal: stop.signal, skip });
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
  return { state: 'success', result, emissions: await outlets.emissions(input, host.store) };
}

function failure(kind: TaskFailure, message: string, cause?: unknown): ApplicationFailure {
  const error = ApplicationFailure.nonRetryable(clip(message, 1000), TASK_FAILURE[kind]);
  // Only the user's own stack helps in Temporal Web, and a failure has to stay small.
  error.stack = cause instanceof Error && !(cause instanceof TidegateError) ? clip(cause.stack ?? '', 3000) : '';
  return error;
}

interface Attempt {
  host: TaskHost;
  dag: Dag;
  input: TaskInput;
  outlets: Outlets;
  logger: Logger;
  signal: AbortSignal;
  skip: { called: boolean; reason: string | undefined };
}

function contextFor({ host, dag, input, outlets, logger, signal, skip }: Attempt): TaskContext {
  const { run, task, attempt } = input;
  const checked = (source: AnyAsset | Alias, method: string): AnyAsset | Alias => {
    if (!isAssetOrAlias(source)) throw notAnAsset(source, `the argument of ${method}()`);
    return source;
  };
  return {
    dagId: run.dag,
    runId: run.id,
    taskId: task,
    attempt,
    idempotencyKey: `${run.dag}/${run.id}/${task}`,
    signal,
    log: taskLog(logger),
    triggering(source) {
      const { spec, name } = checked(source, 'triggering');
      if (![...dag.spec.inputs, ...run.taken].some(({ log }) => log === spec.log)) {
        throw invalid(`${show(name)} is not an input of dag ${show(dag.id)}. Add it to "on", or use ctx.history().`);
      }
      return triggering(host.link, run, source) as never;
    },
    history: (source) => history(host.link, checked(source, 'history')) as never,
    emit: (asset, event) => outlets.emit(asset, event),
    skip(reason) {
      Object.assign(skip, { called: true, reason: reason === undefined ? undefined : clip(String(reason), 500) });
      throw new Skip();
    },
  };
}

function taskLog(logger: Logger): TaskLog {
  const at =
    (level: 'debug' | 'info' | 'warn' | 'error'): LogMethod =>
    (message, fields = {}) =>
      logger[level](fields, '%s', message);
  return Object.assign(at('info'), { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') });
}
