import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { noticeOf } from '../../core/runs/notices.js';
import { clip, show } from '../../model/base/errors.js';
import {
  type FailureDetail,
  type Report,
  refusesOlder,
  type Skipped,
  TASK_FAILURE,
  type TaskFailure,
  type TaskInput,
  type TaskOutput,
} from '../../model/runs/attempt.js';
import { REMOTE_HEARTBEAT_EVERY } from '../../model/runs/remote.js';
import { traitsOf } from '../../model/runs/task-kinds.js';
import { attemptId, instanceId } from '../../model/runs/task-spec.js';
import type { CheckInput, CheckOutput } from '../../model/runs/waiting.js';
import { Attempt } from '../../tasks/attempts/attempt.js';
import { reportFailure } from '../../tasks/attempts/failure.js';
import type { Code, WorkerHost } from '../../tasks/attempts/host.js';
import { perform } from '../../tasks/attempts/perform.js';
import { checkOnce, stateOfLastPoll } from '../../tasks/attempts/polls.js';
import { LogWriter } from '../../tasks/logs/attempt-log.js';
import { SharedProcessError } from '../../tasks/processes/job.js';
import { NoProcessError } from '../../tasks/processes/processes.js';
import { type Stop, untilStopped } from '../../tasks/scope.js';
import { masksFor } from '../../tasks/secrets/masks.js';
import { findCode, NoCode, OlderCode } from '../base/code.js';
import { CutOffError, type Lease, withLease } from '../base/lease.js';
import { temporalBackend } from './backend.js';
import { callAll } from './callbacks.js';
import { stopIfOrphaned } from './orphans.js';

type Input = TaskInput & { shared?: boolean };

/** Runs one attempt of a task, or its first part if the rest is left to the run. */
export function runTask(host: WorkerHost, input: TaskInput): Promise<TaskOutput> {
  return runCode(host, input, true, perform);
}

/** Stops the work that a task has given to another system. */
export function stopRemote(host: WorkerHost, input: TaskInput): Promise<TaskOutput> {
  return runCode(host, input, false, perform);
}

/** Runs one check of a sensor's poll. */
export function runCheck(host: WorkerHost, input: CheckInput): Promise<CheckOutput> {
  return runCode(host, input, false, (attempt) => checkOnce(attempt, input.shared));
}

async function runCode<Output extends { state: string }>(
  host: WorkerHost,
  input: Input,
  isFirst: boolean,
  work: (attempt: Attempt) => Promise<Output>,
): Promise<(Output | Skipped) & Report> {
  const { run, task, index, attempt: number } = input;
  const logger = host.logger.child({ dag: run.dag, run: run.id, task, index, attempt: number });
  const log = new LogWriter({
    store: host.logs,
    name: { dag: run.dag, run: run.id, id: attemptId(instanceId(task, index), number) },
    logger,
    tailBytes: input.logBytes,
    masks: masksFor(host),
  });
  const keeper = Context.current().info.workflowExecution?.workflowId as string;
  let code: Code | undefined;
  let attempt: Attempt | undefined;
  /** The clock starts as the task's code is given to a process. */
  let hasBegun = false;
  const takenAt = Date.now();
  const report = (): Report => {
    const begunAt = attempt && traitsOf(attempt.spec).takesSlot ? takenAt : undefined;
    return { log: log.tail(), ranVersion: code?.ranVersion, begunAt, remote: attempt?.remote?.progress };
  };

  const execute = async (stop: Lease): Promise<Output> => {
    const found = await codeOf(host, input);
    code = found;
    if (found.ranVersion && isFirst)
      log.write('warn', `version ${input.version} of the code is not here, so this attempt runs ${found.ranVersion}`);
    if (isFirst) await callAll(host, found, noticeOf(run, 'execute', input, Date.now()), log, stop);
    const state = (isFirst && (await stateOfLastPoll(host, input, stop.signal))) || input.state;
    return untilStopped(stop, input.timeout, (scope) => {
      const startClock = (): void => {
        hasBegun = true;
        scope.startClock();
      };
      attempt = new Attempt(
        host,
        found,
        { ...input, state },
        log,
        { ...scope, startClock },
        temporalBackend(host, input, keeper, scope.signal, stop.heartbeat),
      );
      return work(attempt);
    });
  };

  const conclude = async (stop: Lease): Promise<Output | Skipped | Ending> => {
    try {
      const output = await execute(stop);
      return attempt?.skipped ?? output;
    } catch (error) {
      const blameless = blamelessEnding(error, stop, hasBegun ? {} : { beforeWork: true });
      if (blameless) return blameless;
      if (attempt?.skipped && !attempt.signal.aborted) return attempt.skipped;
      const { message, stack, ...detail } = await reportFailure(error, attempt, log, stop);
      return new Ending('failed', message, detail, stack);
    } finally {
      await attempt?.nodes?.close(stop.signal);
    }
  };

  const pause = (): number | undefined => (attempt?.remote ? REMOTE_HEARTBEAT_EVERY : undefined);
  const end = await withLease(host.temporal, conclude, report, pause).catch(async (error: unknown) => {
    await log.close();
    throw error;
  });
  if (attempt && end instanceof Ending && end.kind === 'cancelled') await stopIfOrphaned(host, attempt);
  await log.close({ discard: !(end instanceof Ending) && end.state === 'pending' });
  if (end instanceof Ending) {
    if (end.kind === 'unknown' && Context.current().info.attempt === 1)
      logger.warn(end.detail.waitsForCode ? `the task waits for ${end.message}` : end.message);
    throw end.toFailure(report());
  }
  if (end.state === 'success' && !input.stopsRemote) logger.info('task succeeded');
  if (end.state === 'skipped') logger.info({ reason: (end as Skipped).reason }, 'task skipped');
  return { ...end, ...report() };
}

/** How an attempt that gave no output has ended. */
class Ending {
  constructor(
    readonly kind: TaskFailure | 'cancelled',
    readonly message: string,
    readonly detail: FailureDetail = {},
    private readonly stack = '',
  ) {}

  toFailure(report: Report): Error {
    const { kind, message, detail, stack } = this;
    if (kind === 'cancelled') return new CancelledFailure(message, [report]);
    const options = {
      type: TASK_FAILURE[kind],
      details: [{ ...report, ...detail }],
      nonRetryable: !detail.waitsForCode,
    };
    return Object.assign(ApplicationFailure.create({ message: clip(message, 1000), ...options }), {
      stack: clip(stack, 3000),
    });
  }
}

/** The endings that spend none of a task's retries. */
function blamelessEnding(error: unknown, { signal }: Stop, loss: FailureDetail): Ending | undefined {
  if (signal.reason instanceof CutOffError) return new Ending('lost', signal.reason.message, loss);
  if (signal.aborted) {
    return Context.current().cancellationDetails?.workerShutdown
      ? new Ending('lost', 'its worker was stopped', { ...loss, drained: true })
      : new Ending('cancelled', 'cancelled');
  }
  if (error instanceof SharedProcessError) return new Ending('lost', `it shared a process, and ${error.message}`, loss);
  if (error instanceof OlderCode) return new Ending('unknown', error.message, { waitsForCode: true });
  return error instanceof NoCode || error instanceof NoProcessError ? new Ending('unknown', error.message) : undefined;
}

function codeOf(host: WorkerHost, input: TaskInput): Promise<Code> {
  const { run, task, version, shape, handedBack } = input;
  return findCode(host, {
    dag: run.dag,
    version,
    noOlder: refusesOlder(input),
    handedBack,
    what: `task ${show(task)}`,
    has: ({ dag }) => dag.tasks.has(task),
    fits: ({ dag }) => dag.tasks.get(task)?.shape === shape,
  });
}
