import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  ChildWorkflowCancellationType,
  executeChild,
  scheduleActivity,
  sleep,
  TemporalFailure,
  TimeoutFailure,
  upsertMemo,
} from '@temporalio/workflow';
import { checkReadable } from '../../core/base/problems.js';
import { endOfAnswer, recordAnswer } from '../../core/runs/answers.js';
import { noteReport, setSavedState, timedOut, timesOutAt } from '../../core/runs/attempts.js';
import { withEventTime } from '../../core/runs/emissions.js';
import type { Instance, RunState } from '../../core/runs/state.js';
import { clip, messageOf, show, within } from '../../model/base/errors.js';
import { type Json, sizeOf, toStoredJson } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { iso } from '../../model/base/time.js';
import { type AttemptEnd, type Deferred, type DeferredAction, type Failed, failed } from '../../model/runs/attempt.js';
import type { Emission, RunMemo } from '../../model/runs/run.js';
import { traitsOf } from '../../model/runs/task-kinds.js';
import type { Answer, Question } from '../../model/runs/views.js';
import type { Reply } from '../../model/runs/waiting.js';
import { received } from '../base/received.js';
import { awaitOutcome } from '../base/run-ends.js';
import { before } from '../base/timers.js';
import { PollMonitor } from './poll-monitor.js';
import type { Steps } from './steps.js';
import { FOR_EVER, rethrowIfCancelled, tookTooLong, WORKER_SHUTDOWN } from './task-activity.js';
import type { Wait, Waits } from './waits.js';

type Of<Type> = Extract<DeferredAction, { type: Type }>;

/** Carries out what a task has left to its run: work on other workers, and waits. */
export class DeferredActions {
  private readonly polls: PollMonitor;
  private questions = 0;

  constructor(
    private readonly state: RunState,
    private readonly steps: Steps,
    private readonly waits: Waits,
  ) {
    this.polls = new PollMonitor(steps, waits);
  }

  async run(instance: Instance, { errand: action, emissions }: Deferred, wait: Wait): Promise<AttemptEnd> {
    const end = await this.carryOut(instance, action, emissions, wait);
    return end.state === 'success' ? { ...end, emissions: withEventTime(end.emissions, Date.now()) } : end;
  }

  private async carryOut(
    instance: Instance,
    action: DeferredAction,
    emissions: Emission[],
    wait: Wait,
  ): Promise<AttemptEnd> {
    const success = (result?: Json): AttemptEnd => ({ state: 'success', result, emissions });
    switch (action.type) {
      case 'activity':
      case 'workflow':
        return this.remote(instance, action, success);
      case 'signal': {
        if (await this.steps.signal(action.workflowId, action.name, action.args)) return success();
        return failed(`there is no running workflow ${show(action.workflowId)} to signal. Check its id.`);
      }
      case 'time': {
        const until = iso(action.until);
        await this.waits.during(instance, 'deferred', until, () => sleep(Math.max(action.until - Date.now(), 1)));
        return success(until);
      }
      case 'run':
        return this.awaitRun(instance, action, success);
      case 'reply':
        return this.awaitReply(instance, action, emissions, wait);
      case 'question':
        return this.ask(instance, action.question, emissions, wait);
    }
  }

  private async remote(
    instance: Instance,
    action: Of<'activity' | 'workflow'>,
    success: (result?: Json) => AttemptEnd,
  ): Promise<AttemptEnd> {
    const { taskQueue, timeout, heartbeatTimeout } = instance.node.spec;
    const { name, args } = action;
    const common = { taskQueue, ...this.steps.priorityOf(instance) };
    // Neither waits for a cancellation to be obeyed: code that is not ours may never look for one.
    const start = (): Promise<unknown> =>
      action.type === 'activity'
        ? scheduleActivity(name, args, {
            ...common,
            startToCloseTimeout: timeout ?? FOR_EVER,
            heartbeatTimeout,
            retry: { maximumAttempts: 1 },
            cancellationType: ActivityCancellationType.TRY_CANCEL,
          })
        : executeChild(name, {
            ...common,
            args,
            workflowId: action.workflowId,
            workflowExecutionTimeout: timeout,
            parentClosePolicy: 'REQUEST_CANCEL',
            cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_REQUESTED,
          });
    const what = `the ${action.type} ${show(name)} on the task queue ${show(taskQueue)}`;
    const bytes = sizeOf(args);
    this.state.bytes += bytes;
    let result: unknown;
    try {
      result = received(
        await this.waits.during(instance, 'running', what, () => this.steps.send(bytes, start)),
        this.state.rules,
      );
    } catch (error) {
      return remoteFailure(error, timeout);
    }
    try {
      within('its result', () => checkReadable(result));
      return success(result === undefined ? undefined : toStoredJson(result, 'its result', LIMITS.resultBytes));
    } catch (error) {
      return failed(messageOf(error), 'fail');
    }
  }

  private async awaitRun(
    instance: Instance,
    { dag, id }: Of<'run'>,
    success: (result?: Json) => AttemptEnd,
  ): Promise<AttemptEnd> {
    const what = `run ${show(id)} of dag ${show(dag)}`;
    try {
      const outcome = await this.waiting(instance, what, () =>
        this.steps.send(0, () => awaitOutcome(this.state.rules, dag, id)),
      );
      if (!outcome) return timedOut(instance.node.spec);
      if (outcome.state === 'success') return success({ id, result: outcome.result });
      return failed(outcome.error === null ? `${what} was ${outcome.state}` : `${what} failed: ${outcome.error}`);
    } catch (error) {
      return remoteFailure(error, undefined);
    }
  }

  private async awaitReply(
    instance: Instance,
    { from, what, lastWait }: Of<'reply'>,
    emissions: Emission[],
    wait: Wait,
  ): Promise<AttemptEnd> {
    let replied = false;
    instance.lastWait = lastWait;
    try {
      const polled = (): Promise<Reply> => this.polls.watching(from, wait.address.token, wait.reply);
      const reply = await this.waiting(instance, what, traitsOf(instance.node.spec).polls ? polled : wait.reply);
      if (!reply) return timedOut(instance.node.spec);
      replied = true;
      if (reply.saved) setSavedState(instance, reply.saved);
      noteReport(this.state, instance, reply);
      return reply.state === 'success' ? { ...reply, emissions: reply.emissions ?? emissions } : reply;
    } finally {
      if (!replied) this.waits.leave(from, wait.address);
    }
  }

  private async ask(instance: Instance, question: Question, emissions: Emission[], wait: Wait): Promise<AttemptEnd> {
    const { spec } = instance.node;
    // People get all of their time, however long a worker took to ask.
    const until = spec.timeout === undefined ? undefined : Date.now() + spec.timeout;
    instance.asked = { question, at: Date.now(), until };
    this.state.bytes += sizeOf(question);
    this.countQuestion(1);
    try {
      const what = `an answer to ${show(question.subject)}`;
      await this.waits.during(instance, 'deferred', what, () => before(until, wait.reply));
    } finally {
      this.countQuestion(-1);
    }
    if (!instance.asked.answer && question.default === undefined) return timedOut(spec);
    const answer: Answer = recordAnswer(instance, question.default ?? null, null, Date.now());
    return endOfAnswer(question, answer, emissions);
  }

  /** The memo lets a client find the open questions in a list of runs. */
  private countQuestion(change: 1 | -1): void {
    const had = this.questions > 0;
    this.questions += change;
    if (had !== this.questions > 0) upsertMemo({ asking: !had } satisfies Partial<RunMemo>);
  }

  /** A sensor's clock runs around all its attempts already. */
  private waiting<T>(instance: Instance, what: string, work: () => Promise<T>): Promise<T | undefined> {
    const until = traitsOf(instance.node.spec).polls ? undefined : timesOutAt(instance);
    return this.waits.during(instance, 'deferred', what, () => before(until, work));
  }
}

function remoteFailure(error: unknown, timeout: number | undefined): Failed {
  rethrowIfCancelled(error);
  if (!(error instanceof TemporalFailure)) throw error;
  const cause = error.cause ?? error;
  if (cause instanceof TimeoutFailure) {
    if (cause.timeoutType === 'HEARTBEAT' && error instanceof ActivityFailure)
      return { state: 'failed', kind: 'lost', message: 'its worker was lost' };
    if (timeout !== undefined) return tookTooLong(timeout);
  }
  const failure = failed(clip(messageOf(cause), 1000));
  if (!(cause instanceof ApplicationFailure)) return { ...failure, interrupted: true };
  if (cause.type === WORKER_SHUTDOWN) failure.interrupted = true;
  return { ...failure, name: clip(cause.type ?? 'Error', 200), verdict: cause.nonRetryable ? 'fail' : undefined };
}
