import {
  CancellationScope,
  CancelledFailure,
  type ChildWorkflowHandle,
  startChild,
  TerminatedFailure,
  type Workflow,
} from '@temporalio/workflow';
import { markEnded, markStarted } from '../core/dag/runs.js';
import type { ActiveRun, DagState } from '../core/dag/state.js';
import { plural } from '../core/words.js';
import { projectQueue, runWorkflowId } from '../model/ids.js';
import { sizeOf } from '../model/json.js';
import { RULES, WORKFLOW } from '../model/messages.js';
import type { RunEnding, RunInfo, RunInput, RunMemo } from '../model/run.js';
import { awaitRun } from './engine.js';
import { Pacer } from './timers.js';

/** Starts a DAG's runs and follows each to its end, including those that an earlier generation started. */
export class Launcher {
  /** Set when a run has ended. */
  changed = false;
  private readonly followed = new Set<string>();
  private readonly pacer = new Pacer();

  constructor(private readonly state: DagState) {}

  sync(): void {
    for (const run of this.state.active) {
      if (this.followed.has(run.id)) continue;
      this.followed.add(run.id);
      void CancellationScope.nonCancellable(() => this.follow(run)).then((ending) => {
        this.followed.delete(run.id);
        markEnded(this.state, run.id, ending, Date.now());
        this.changed = true;
      });
    }
  }

  private async follow({ id, launch }: ActiveRun): Promise<RunEnding> {
    const workflowId = runWorkflowId(this.state.spec.id, id);
    const child = launch && (await this.start(workflowId, launch));
    markStarted(this.state, id);
    if (!child) return awaitRun(workflowId);
    return child.result().then(
      () => 'success',
      ({ cause }: Error) =>
        cause instanceof CancelledFailure ? 'cancelled' : cause instanceof TerminatedFailure ? 'terminated' : 'failed',
    );
  }

  /** Gives no handle if the run exists already. */
  private async start(workflowId: string, run: RunInfo): Promise<ChildWorkflowHandle<Workflow> | undefined> {
    const { project, tasks } = this.state.spec;
    const input: RunInput = { rules: RULES, run, tasks };
    const memo: RunMemo = { cause: run.cause, events: run.taken.reduce((sum, { count }) => sum + count, 0) };
    await this.pacer.spend(sizeOf(input));
    try {
      return await startChild(WORKFLOW.run, {
        workflowId,
        taskQueue: projectQueue(project),
        args: [input],
        memo: { ...memo },
        parentClosePolicy: 'ABANDON',
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        staticSummary: `${run.cause} run, ${plural(memo.events, 'event')}`,
      });
    } catch (error) {
      if ((error as Error).name === 'WorkflowExecutionAlreadyStartedError') return undefined;
      throw error;
    }
  }
}
