import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  CancellationScope,
  getExternalWorkflowHandle,
  scheduleActivity,
  TemporalFailure,
} from '@temporalio/workflow';
import { reportProblem } from '../../core/base/problems.js';
import { logAllowance, noteReport } from '../../core/runs/attempts.js';
import { noticeOf } from '../../core/runs/notices.js';
import { priorityKeyOf } from '../../core/runs/priority.js';
import type { Instance, RunState } from '../../core/runs/state.js';
import { messageOf, show } from '../../model/base/errors.js';
import { projectQueue } from '../../model/base/ids.js';
import { type Json, sizeOf } from '../../model/base/json.js';
import { follows } from '../../model/base/rules.js';
import { MINUTE } from '../../model/base/time.js';
import type { RunActivities, TaskRef } from '../../model/engine/activities.js';
import type { AttemptEnd, Failed, Report, TaskInput, TaskOutput, Verdict } from '../../model/runs/attempt.js';
import { refusesOlder } from '../../model/runs/attempt.js';
import type { CallbackInput, CallbackOutput } from '../../model/runs/notice.js';
import { REMOTE_HEARTBEAT_TIMEOUT } from '../../model/runs/remote.js';
import { traitsOf } from '../../model/runs/task-kinds.js';
import { attemptId, type CallbackKind } from '../../model/runs/task-spec.js';
import { Semaphore } from '../base/concurrency.js';
import { Pacer } from '../base/timers.js';
import { CodeWaits } from './code-waits.js';
import {
  classify,
  codeAwaitedBy,
  OFFER_AROUND,
  queueBeside,
  rethrowIfCancelled,
  taskOptions,
} from './task-activity.js';

/** Temporal lets a workflow have 2,000 activities, children or signals pending. */
const OUTSTANDING = 1500;

/** Enough for the longest list of callbacks, of which each has a minute. */
const LONGEST_CALLBACKS = 30 * MINUTE;

/** Short work beside a task. It is tried again only if its worker is lost or lacks the code. */
const HOOK = {
  startToCloseTimeout: LONGEST_CALLBACKS,
  heartbeatTimeout: '20s',
  retry: { initialInterval: '250ms', maximumAttempts: 8 },
} as const satisfies ActivityOptions;

/** All that a run sends out, kept within what Temporal takes at once. */
export class Steps {
  readonly code: CodeWaits;
  private readonly pacer = new Pacer();
  private readonly outstanding = new Semaphore(OUTSTANDING);

  constructor(private readonly state: RunState) {
    this.code = new CodeWaits(state);
  }

  send<T>(bytes: number, command: () => Promise<T>): Promise<T> {
    return this.outstanding.run(async () => {
      await this.pacer.spend(bytes);
      return command();
    });
  }

  /** Whether the workflow was there to take it. It is never cancelled half-way, so that signals keep their order. */
  signal(workflowId: string, name: string, args: unknown[]): Promise<boolean> {
    const send = (): Promise<void> => getExternalWorkflowHandle(workflowId).signal<unknown[]>(name, ...args);
    return CancellationScope.nonCancellable(() => this.send(sizeOf(args), send)).then(
      () => true,
      (error: unknown) => {
        if (error instanceof TemporalFailure) return false;
        throw error;
      },
    );
  }

  priorityOf({ node }: Instance): Pick<ActivityOptions, 'priority'> {
    const priorityKey = priorityKeyOf(this.state.run, node.spec);
    return priorityKey === undefined ? {} : { priority: { priorityKey } };
  }

  /** Runs a task's own code. The activity's type is the task's id, which is what Temporal Web shows. */
  async perform(instance: Instance, input: TaskInput, bytes: number): Promise<TaskOutput | (Failed & Report)> {
    const { spec } = instance.node;
    const summary = [
      input.index !== undefined && `item ${input.index}`,
      input.attempt > 1 && `attempt ${input.attempt}`,
    ];
    // A task's timeout begins after its onExecute callbacks, so that one which hangs cannot fail it.
    const prelude = spec.callbacks?.includes('execute') ? LONGEST_CALLBACKS : 0;
    const options: ActivityOptions = {
      ...(traitsOf(spec).runsElsewhere
        ? taskOptions(undefined, spec.heartbeatTimeout ?? REMOTE_HEARTBEAT_TIMEOUT)
        : taskOptions(input.timeout && input.timeout + prelude, spec.heartbeatTimeout)),
      ...this.priorityOf(instance),
      activityId: attemptId(instance.id, input.attempt),
      taskQueue: traitsOf(spec).takesSlot
        ? projectQueue(input.project, spec.queue)
        : queueBeside(this.state.rules, input.project, spec.queue),
      // Otherwise a cancelled run would free its slot while its task still works.
      ...(!spec.waits && { cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED }),
      // An eager start would go back to the worker that lacks the task.
      allowEagerDispatch: input.handedBack === 0,
      ...(this.code.hasLacked(spec.queue) && {
        // Temporal would also repeat an attempt whose worker broke down while it reported the end.
        ...(spec.onWorkerLost !== 'fail' && { retry: OFFER_AROUND }),
        allowEagerDispatch: false,
      }),
      summary: summary.filter(Boolean).join(', ') || undefined,
    };
    try {
      return await this.send(bytes, () => scheduleActivity<TaskOutput>(spec.id, [input], options));
    } catch (error) {
      const failure = classify(error, input.timeout);
      // Any other kind has only been working out its options, and leaves its work to the run.
      return traitsOf(spec).takesSlot ? failure : { ...failure, beforeWork: true, interrupted: undefined };
    }
  }

  /** Has a worker stop a task's remote work. */
  async stopRemote({ id, node: { spec } }: Instance, given: TaskInput): Promise<AttemptEnd> {
    const input: TaskInput = { ...given, timeout: undefined, stopsRemote: true };
    const options: ActivityOptions = {
      ...taskOptions(undefined, spec.heartbeatTimeout),
      taskQueue: queueBeside(this.state.rules, input.project, spec.queue),
      allowEagerDispatch: false,
      summary: `Stops the work of ${id}`,
    };
    try {
      return await this.send(sizeOf(input), () =>
        scheduleActivity<AttemptEnd>('tidegate:stopRemote', [input], options),
      );
    } catch (error) {
      return classify(error, undefined);
    }
  }

  async evaluateRetry(instance: Instance, { state, kind, message, name }: Failed): Promise<Verdict> {
    try {
      const args = [this.refTo(instance), { state, kind, message, name }];
      return await this.withCode(`the retry policy of task ${show(instance.id)}`, () =>
        this.runHook('tidegate:judge', args),
      );
    } catch (error) {
      rethrowIfCancelled(error);
      this.note(`The retry policy of task ${show(instance.id)} was not asked`, error);
      return 'retry';
    }
  }

  validate(instance: Instance, value: Json): ReturnType<RunActivities['tidegate:validate']> {
    return this.runHook('tidegate:validate', [this.refTo(instance), value]);
  }

  /** Calls a task's callbacks of one kind or, with no task, the DAG's. Whatever they do, it only takes note. */
  async callBack(kind: CallbackKind, instance: Instance | undefined, reason: string | undefined): Promise<void> {
    const { run, plan, problems } = this.state;
    if (!instance && !plan.callbacks?.includes(kind)) return;
    const about = { task: instance?.node.spec.id, index: instance?.index, attempt: instance?.attempts, reason };
    const notice = noticeOf(run, kind, about, Date.now());
    const input: CallbackInput = { notice, ...this.codeRef, logBytes: logAllowance(this.state) };
    const name = `${kind} callback of ${instance ? `task ${show(instance.id)}` : 'the DAG'}`;
    const what = `A ${name} failed`;
    try {
      const activityId = attemptId(instance?.id ?? '', instance?.attempts ?? 0, kind);
      const summary = `${kind} of ${instance?.id ?? 'the run'}`;
      const output = await this.withCode(`the ${name}`, () =>
        this.runHook<CallbackOutput>('tidegate:callback', [input], { activityId, summary }),
      );
      noteReport(this.state, undefined, { log: output.log });
      for (const error of output.errors) reportProblem(problems, `${what}: ${error}`, Date.now());
    } catch (error) {
      this.note(what, error);
    }
  }

  private runHook<T>(name: keyof RunActivities, args: unknown[], options?: ActivityOptions): Promise<T> {
    const taskQueue = queueBeside(this.state.rules, this.state.plan.project);
    return this.send(sizeOf(args), () => scheduleActivity<T>(name, args, { ...HOOK, taskQueue, ...options }));
  }

  private withCode<T>(subject: string, work: () => Promise<T>): Promise<T> {
    // Even one more await could change the order of a replay's commands.
    return refusesOlder(this.codeRef) ? this.untilCode(subject, work) : work();
  }

  private async untilCode<T>(subject: string, work: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        const code = codeAwaitedBy(error);
        if (code === undefined || !(await this.code.waitForHook(`${subject} waits for ${code}`))) throw error;
      }
    }
  }

  private get codeRef(): Pick<TaskInput, 'rules' | 'version'> {
    const { rules, plan } = this.state;
    return { ...(follows(rules, 'noOlderCode') && { rules }), version: plan.version };
  }

  private refTo({ node, attempts }: Instance): TaskRef {
    return { dag: this.state.run.dag, ...this.codeRef, task: node.spec.id, attempt: attempts };
  }

  private note(what: string, error: unknown): void {
    if (!(error instanceof ActivityFailure)) throw error;
    reportProblem(this.state.problems, `${what}: ${messageOf(error.cause)}`, Date.now());
  }
}
