import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  defineQuery,
  isCancellation,
  proxyLocalActivities,
  scheduleActivity,
  setCurrentDetails,
  setHandler,
  sleep,
  TimeoutFailure,
} from '@temporalio/workflow';
import {
  beginAttempt,
  describeRun,
  endTask,
  failureOf,
  newRun,
  type RunState,
  recordFailure,
  recordOutput,
  taskAt,
} from '../core/run/graph.js';
import type { RunActivities } from '../model/activities.js';
import { messageOf } from '../model/errors.js';
import { QUERY } from '../model/messages.js';
import {
  type RunInput,
  type RunResult,
  TASK_FAILURE,
  type TaskFailure,
  type TaskInput,
  type TaskOutput,
} from '../model/run.js';
import { DAY, formatDuration, SECOND } from '../model/time.js';
import { runDetails } from './details.js';
import { Pacer } from './timers.js';

const HEARTBEAT_TIMEOUT = 20 * SECOND;
/** The worker ends a task that times out. Temporal does so only if the task blocks the worker this much longer. */
const TIMEOUT_GRACE = 5 * SECOND;

/** A local activity is safe here: the result that it publishes is already in the history. */
const { 'tidegate:emit': emit } = proxyLocalActivities<RunActivities>({
  startToCloseTimeout: '2m',
  retry: { initialInterval: '200ms', maximumInterval: '5m' },
  localRetryThreshold: '5s',
});

/** One run of a DAG: its task graph. */
export async function tidegateRun({ run, tasks }: RunInput): Promise<RunResult> {
  const { state, ready } = newRun(run, tasks);
  const pacer = new Pacer();
  setHandler(defineQuery(QUERY.status), () => describeRun(state), { description: 'Its events and tasks' });
  setCurrentDetails(runDetails(run));

  // Every branch is waited for, even after a cancellation, so that a task that succeeded still emits.
  const runAll = async (indexes: number[]): Promise<void> => {
    const branches = await Promise.allSettled(
      indexes.map(async (index) => {
        await runTask(state, index, pacer);
        await runAll(endTask(state, index, Date.now()));
      }),
    );
    for (const branch of branches) if (branch.status === 'rejected') throw branch.reason;
  };
  await runAll(ready);

  const failure = failureOf(state);
  const result: RunResult = { endedAt: Date.now() };
  if (failure) throw ApplicationFailure.nonRetryable(failure, 'RunFailed', result);
  return result;
}

async function runTask(state: RunState, index: number, pacer: Pacer): Promise<void> {
  for (;;) {
    const attempt = beginAttempt(state, index, Date.now());
    if (!attempt) return;
    await pacer.spend(attempt.bytes);
    let output: TaskOutput;
    try {
      output = await schedule(state, index, attempt.input);
    } catch (error) {
      if (isCancellation(error) && CancellationScope.current().consideredCancelled) throw error;
      const delay = recordFailure(state, index, ...classify(error, attempt.input));
      if (delay === null) return;
      if (delay > 0) await sleep(delay);
      continue;
    }
    if (output.state === 'success' && output.emissions.length > 0) {
      const { emissions } = output;
      await CancellationScope.nonCancellable(() => emit(emissions));
    }
    return recordOutput(state, index, output);
  }
}

function schedule(state: RunState, index: number, input: TaskInput): Promise<TaskOutput> {
  const { spec, failures } = taskAt(state, index);
  // The activity's type is the task's id, which is what Temporal Web shows.
  return scheduleActivity(spec.id, [input], {
    startToCloseTimeout: spec.timeout === undefined ? 3650 * DAY : spec.timeout + TIMEOUT_GRACE,
    heartbeatTimeout: spec.heartbeatTimeout ?? HEARTBEAT_TIMEOUT,
    // The core counts attempts, because only some failures use up a retry.
    retry: { maximumAttempts: 1 },
    // Otherwise a cancelled run would free its slot while its task still works.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    // An eager start would go back to the worker that lacks the task.
    allowEagerDispatch: failures.unknown === 0,
    ...(input.attempt > 1 && { summary: `attempt ${input.attempt}` }),
  });
}

function classify(error: unknown, { timeout }: TaskInput): [TaskFailure, string] {
  if (!(error instanceof ActivityFailure)) throw error;
  const { cause } = error;
  if (cause instanceof TimeoutFailure && cause.timeoutType === 'START_TO_CLOSE' && timeout !== undefined) {
    return ['failed', `it took longer than its timeout of ${formatDuration(timeout)}`];
  }
  if (!(cause instanceof ApplicationFailure)) {
    return ['lost', 'its worker was lost. If the task blocks the worker for long, raise its heartbeatTimeout.'];
  }
  const kind = cause.type === TASK_FAILURE.failed ? 'failed' : cause.type === TASK_FAILURE.unknown ? 'unknown' : 'lost';
  return [kind, messageOf(cause)];
}
