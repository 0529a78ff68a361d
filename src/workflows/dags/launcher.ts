import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  type ChildWorkflowHandle,
  type ChildWorkflowOptions,
  getExternalWorkflowHandle,
  startChild,
  TerminatedFailure,
  type Workflow,
} from '@temporalio/workflow';
import { escapeMarkdown, plural } from '../../core/base/words.js';
import { markAlertEnded, markAlertSent } from '../../core/dags/alerts/outbox.js';
import { markCancelRequested } from '../../core/dags/backfills/backfill.js';
import { handleIdTaken, markEnded, markStarted } from '../../core/dags/launches/queue.js';
import { planForRun } from '../../core/dags/launches/run-plan.js';
import type { DagState, Run } from '../../core/dags/state.js';
import { faultOf } from '../../core/runs/control/ending.js';
import { memoOf } from '../../core/runs/memo.js';
import { messageOf } from '../../model/base/errors.js';
import { alertWorkflowId, projectQueue, runWorkflowId } from '../../model/base/ids.js';
import { sizeOf } from '../../model/base/json.js';
import { follows, RULES } from '../../model/base/rules.js';
import type { AlertInput } from '../../model/dags/alert.js';
import type { EndedRun } from '../../model/dags/lookups.js';
import { WORKFLOW } from '../../model/engine/messages.js';
import type { RunInfo, RunInput, RunResult } from '../../model/runs/run.js';
import { awaitAlert, readDecision } from '../base/activities.js';
import { Jobs } from '../base/concurrency.js';
import { awaitRun } from '../base/run-ends.js';
import { telemetry } from '../base/telemetry.js';
import { Pacer } from '../base/timers.js';

/** Temporal's default is 3, and a higher number waits for lower ones. */
const BACKFILL_PRIORITY = { priorityKey: 4 };

/** Starts a DAG's runs and alerts, and follows each run to its end, even one that an earlier generation started. */
export class Launcher {
  readonly jobs = new Jobs<string>();
  private readonly followedAlerts = new Set<string>();
  private readonly pacer = new Pacer();

  constructor(private readonly state: DagState) {}

  sync(): void {
    const { active, outbox, notifying } = this.state;
    for (const run of active) {
      const workflowId = this.workflowIdOf(run);
      if (!run.ended) this.once(`follow ${workflowId}`, () => this.follow(run));
      if (!run.cancel || run.launch) continue;
      this.once(`cancel ${run.id}`, async () => {
        // It fails only if the run has ended already.
        await getExternalWorkflowHandle(workflowId)
          .cancel()
          .catch(() => {});
        markCancelRequested(this.state, run.id);
      });
    }
    for (const input of outbox) this.once(`alert ${input.alert.id}`, () => this.alert(input));
    for (const id of notifying.filter((each) => !this.followedAlerts.has(each))) {
      this.followAlert(
        id,
        CancellationScope.nonCancellable(() => awaitAlert(alertWorkflowId(this.state.spec.id, id))),
      );
    }
  }

  private workflowIdOf({ dag = this.state.spec.id, id }: Run): string {
    return runWorkflowId(dag, id);
  }

  private once(job: string, work: () => Promise<void>): void {
    this.jobs.start(job, () => CancellationScope.nonCancellable(work));
  }

  private end({ startedAt }: Run, ending: EndedRun): void {
    markEnded(this.state, ending);
    const duration = Math.max(ending.at - (startedAt ?? ending.at), 0);
    telemetry.measure({ type: 'ended', dag: this.state.spec.id, state: ending.state, duration });
  }

  /** If the run must take another id, this returns, and the next `sync` starts it under that one. */
  private async follow(run: Run): Promise<void> {
    const { id, launch } = run;
    const workflowId = this.workflowIdOf(run);
    const child = launch && (await this.startRun(workflowId, launch));
    if (launch && !child && follows(this.state.rules, 'periods')) {
      if (handleIdTaken(this.state, id, await readDecision(workflowId)) === 'renamed') return;
    }
    markStarted(this.state, id);
    const delay = run.eventAt && Math.max(Date.now() - run.eventAt, 0);
    if (launch) telemetry.measure({ type: 'started', dag: this.state.spec.id, cause: run.cause, delay });
    // A cancel that had to wait for the start can now be sent.
    if (launch && run.cancel) this.jobs.progressed = true;
    this.end(run, await (child ? this.endingOf(id, child) : awaitRun(this.state.rules, workflowId, run.startedAt)));
  }

  private endingOf(id: string, child: ChildWorkflowHandle<Workflow>): Promise<EndedRun> {
    return child.result().then(
      ({ endedAt }: RunResult) => ({ id, state: 'success', at: Math.min(endedAt, Date.now()) }),
      ({ cause }: Error) => {
        const stopped =
          cause instanceof CancelledFailure
            ? 'cancelled'
            : cause instanceof TerminatedFailure
              ? 'terminated'
              : undefined;
        const [result] = cause instanceof ApplicationFailure ? ((cause.details ?? []) as RunResult[]) : [];
        // The DAG may hear of it long after, and only Temporal knows whether the run ended before its deadline.
        const { spec, rules } = this.state;
        if (!result && spec.deadlines && follows(rules, 'followedAlerts')) return awaitRun(rules, child.workflowId);
        // Only Temporal knows the reason, too.
        if (stopped === 'terminated' && follows(rules, 'unresolvedFailures')) return awaitRun(rules, child.workflowId);
        const at = Math.min(result?.endedAt ?? Date.now(), Date.now());
        return stopped
          ? { id, state: stopped, at }
          : { id, state: 'failed', at, ...faultOf(messageOf(cause), result?.tasks) };
      },
    );
  }

  private startRun(workflowId: string, run: RunInfo): Promise<ChildWorkflowHandle<Workflow> | undefined> {
    const input: RunInput = { rules: RULES, run, plan: planForRun(this.state) };
    const memo = memoOf(run);
    const key = run.partition === undefined ? '' : ` of ${escapeMarkdown(run.partition, 60)}`;
    return this.start(WORKFLOW.run, input, {
      workflowId,
      memo: { ...memo },
      staticSummary: `${run.cause} run${key}, ${plural(memo.events, 'event')}`,
      ...(run.cause === 'backfill' && { priority: BACKFILL_PRIORITY }),
    });
  }

  private async alert(input: AlertInput): Promise<void> {
    const { id, dag, kind, message } = input.alert;
    const options = { workflowId: alertWorkflowId(dag, id), staticSummary: escapeMarkdown(message, 150) };
    const child = await this.start(
      WORKFLOW.alert,
      { rules: RULES, version: this.state.spec.version, ...input },
      options,
    );
    markAlertSent(this.state, id);
    telemetry.measure({ type: 'alert', dag, kind });
    const failureOf = ({ cause }: Error): string => messageOf(cause);
    if (child)
      this.followAlert(
        id,
        child.result().then(() => null, failureOf),
      );
  }

  private followAlert(id: string, failure: Promise<string | null>): void {
    this.followedAlerts.add(id);
    void failure.then((error) => {
      this.followedAlerts.delete(id);
      markAlertEnded(this.state, id, error ?? undefined, Date.now());
    });
  }

  /** Gives no handle if the workflow exists already. */
  private async start(
    type: string,
    input: unknown,
    options: ChildWorkflowOptions,
  ): Promise<ChildWorkflowHandle<Workflow> | undefined> {
    await this.pacer.spend(sizeOf(input));
    try {
      return await startChild(type, {
        ...options,
        taskQueue: projectQueue(this.state.spec.project),
        args: [input],
        parentClosePolicy: 'ABANDON',
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
      });
    } catch (error) {
      if ((error as Error).name === 'WorkflowExecutionAlreadyStartedError') return undefined;
      throw error;
    }
  }
}
