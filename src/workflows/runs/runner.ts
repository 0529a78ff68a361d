import {
  CancellationScope,
  CancelledFailure,
  isCancellation,
  proxyLocalActivities,
  sleep,
  TemporalFailure,
} from '@temporalio/workflow';
import { toPublish } from '../../core/runs/approvals.js';
import {
  type AttemptConclusion,
  beginAttempt,
  concludeAttempt,
  needsVerdict,
  noteReport,
  timedOut,
  undoAttempt,
  withChoiceChecked,
} from '../../core/runs/attempts.js';
import { isAttachable } from '../../core/runs/control/remote.js';
import { type Orders, proceed, release, runTimesOutAt, startRun, stopRun } from '../../core/runs/control/stops.js';
import { hasEnded, type Instance, type RunState } from '../../core/runs/state.js';
import type { RunActivities } from '../../model/engine/activities.js';
import type { AttemptEnd, Failed } from '../../model/runs/attempt.js';
import type { StopCause } from '../../model/runs/run.js';
import { traitsOf } from '../../model/runs/task-kinds.js';
import { attemptId, type CallbackKind } from '../../model/runs/task-spec.js';
import { runLocalActivity } from '../../temporal/workarounds/sandbox/task-ends.js';
import { before } from '../base/timers.js';
import { DeferredActions } from './deferred-actions.js';
import { RemoteWork } from './remote-work.js';
import { Slots } from './slots.js';
import { Steps } from './steps.js';
import { rethrowIfCancelled } from './task-activity.js';
import { Waits } from './waits.js';

/** A local activity is safe here: the result that it publishes is already in the history. */
const { 'tidegate:emit': emit } = proxyLocalActivities<RunActivities>({
  startToCloseTimeout: '2m',
  retry: { initialInterval: '200ms', maximumInterval: '5m' },
  localRetryThreshold: '5s',
});

/** `awaited` is the code that no worker had. */
type Conclusion = Partial<AttemptConclusion> & { awaited?: string };

/** Takes each task that the core finds ready through its attempts. */
export class Runner {
  readonly steps: Steps;
  readonly waits: Waits;
  private readonly deferredActions: DeferredActions;
  private readonly slots: Slots;
  private readonly remote: RemoteWork;
  private readonly scope = new CancellationScope();
  /** A cancellation of the run does not reach the teardowns. */
  private readonly shielded = new CancellationScope({ cancellable: false });
  private readonly clock = new CancellationScope();
  private readonly scopes = new Map<Instance, CancellationScope>();
  private underWay = 0;
  private closed = false;

  constructor(private readonly state: RunState) {
    this.steps = new Steps(state);
    this.waits = new Waits(state, this.steps, (work) => this.inBackground(work));
    this.deferredActions = new DeferredActions(state, this.steps, this.waits);
    this.remote = new RemoteWork(state, this.steps, this.waits);
    this.slots = new Slots(state, this.steps, this.waits);
  }

  get isIdle(): boolean {
    return this.underWay === 0;
  }

  /** It starts and marks nothing more. */
  get isClosed(): boolean {
    return this.closed;
  }

  begin(): void {
    this.scope.cancelRequested.catch(() => this.stop('cancel'));
    this.carryOut(startRun(this.state, Date.now(), this.scope.consideredCancelled));
    const until = runTimesOutAt(this.state);
    if (until === undefined || this.isIdle) return;
    this.clock
      .run(() => sleep(Math.max(until - Date.now(), 1), { summary: "The run's timeout" }))
      .then(
        () => this.stop('timeout'),
        (error: unknown) => {
          if (!isCancellation(error)) throw error;
        },
      );
  }

  stop(cause: Exclude<StopCause, 'failFast'>): void {
    if (!this.closed) this.carryOut(stopRun(this.state, cause, Date.now()));
  }

  close(): void {
    this.closed = true;
    this.clock.cancel();
  }

  carryOut({ stop, start }: Orders): void {
    for (const instance of stop) this.scopes.get(instance)?.cancel();
    for (const instance of this.state.refused.splice(0)) this.callBack('failure', instance);
    for (const instance of start) {
      const parent = instance.node.spec.teardown ? this.shielded : this.scope;
      const scope = new CancellationScope({ cancellable: true, parent });
      this.scopes.set(instance, scope);
      this.track(
        scope
          .run(() => this.runTask(instance))
          .catch((error: unknown) => {
            if (!scope.consideredCancelled || !(error instanceof TemporalFailure)) throw error;
          })
          .finally(() => {
            this.scopes.delete(instance);
            this.carryOut(release(this.state, instance, Date.now()));
          }),
      );
    }
    if (this.state.control.stop) this.waits.show();
  }

  private callBack(kind: CallbackKind, instance: Instance): void {
    if (instance.node.spec.callbacks?.includes(kind))
      this.inBackground(() => this.steps.callBack(kind, instance, instance.message));
  }

  private inBackground(work: () => Promise<unknown>): void {
    this.track(CancellationScope.nonCancellable(work));
  }

  private track(work: Promise<unknown>): void {
    this.underWay++;
    void work.then(() => this.underWay--);
  }

  private async runTask(instance: Instance): Promise<void> {
    const { spec } = instance.node;
    /** Returns early if the very first attempt finds no worker with the code. */
    const attempts = async (): Promise<string | undefined> => {
      for (;;) {
        // The tasks that an attempt frees join the queue before it gives up its slot, so that their priority counts.
        const { retryIn, awaited } = await this.slots.holding(instance, async (refusal) =>
          !refusal && traitsOf(spec).runsElsewhere
            ? this.followRemote(instance)
            : this.conclude(instance, refusal ?? (await this.attempt(instance))),
        );
        if (awaited !== undefined && instance.attempts === 0) return awaited;
        if (awaited !== undefined) await this.awaitCode(instance, awaited);
        else if (retryIn === undefined) return undefined;
        else if (retryIn > 0) await sleep(retryIn);
      }
    };
    for (;;) {
      // A sensor's clock also runs through its checks and the waits between its retries.
      const awaited = await before(traitsOf(spec).polls ? Date.now() + (spec.timeout ?? 0) : undefined, attempts);
      if (awaited === undefined) break;
      await this.awaitCode(instance, awaited);
    }
    if (!hasEnded(instance)) await this.conclude(instance, timedOut(spec));
  }

  /** Makes all the attempts at one piece of remote work. The task keeps its place in a pool for as long as that may run. */
  private async followRemote(instance: Instance): Promise<Conclusion> {
    let last: Conclusion = {};
    const attempt = async (): Promise<AttemptEnd> => {
      if (last.awaited !== undefined) await this.awaitCode(instance, last.awaited);
      else if (last.retryIn) await sleep(last.retryIn);
      return this.attempt(instance);
    };
    try {
      do last = await this.conclude(instance, await this.remote.timed(instance, attempt));
      while (isAttachable(instance.remote) && (last.retryIn ?? last.awaited) !== undefined);
      return last;
    } finally {
      await this.remote.stop(instance);
    }
  }

  /** The task holds no slot meanwhile. */
  private awaitCode(instance: Instance, awaited: string): Promise<void> {
    this.waits.set(instance, 'queued', awaited);
    return this.steps.code.wait(instance.node.spec.queue);
  }

  private async attempt(instance: Instance): Promise<AttemptEnd> {
    rethrowIfCancelled(new CancelledFailure('cancelled'));
    const wasShown = instance.waitingFor !== undefined;
    const begun = beginAttempt(this.state, instance, Date.now());
    if (wasShown) this.waits.show();
    if (!('input' in begun)) return begun;
    return this.waits.expecting(attemptId(instance.id, instance.attempts), async (wait) => {
      const output = await (traitsOf(instance.node.spec).runsElsewhere
        ? this.remote.attach(instance, begun.input, begun.bytes)
        : this.steps.perform(instance, begun.input, begun.bytes));
      noteReport(this.state, instance, output);
      if (output.state === 'failed' && output.waitsForCode) undoAttempt(this.state, instance);
      if (output.state !== 'deferred') return output;
      rethrowIfCancelled(new CancelledFailure('cancelled'));
      return this.deferredActions.run(instance, output, wait);
    });
  }

  /** An operator may mark the task at any await, after which its attempt counts for nothing. */
  private async conclude(instance: Instance, given: AttemptEnd): Promise<Conclusion> {
    if (hasEnded(instance)) return {};
    if (given.state === 'failed' && given.waitsForCode) return { awaited: given.message };
    let end = withChoiceChecked(instance, given);
    if (needsVerdict(instance, end))
      end = { ...end, verdict: await this.steps.evaluateRetry(instance, end) } satisfies Failed;
    if (end.state === 'success') {
      const batches = toPublish(this.state, instance, end, Date.now()).filter(({ length }) => length > 0);
      for (const batch of batches)
        await CancellationScope.nonCancellable(() => runLocalActivity(this.state.rules, () => emit(batch)));
      end = { ...end, emissions: batches.flat() };
    }
    if (hasEnded(instance)) return {};
    const conclusion = concludeAttempt(this.state, instance, end, Date.now());
    const { callback, ready } = conclusion;
    if (callback) this.callBack(callback, instance);
    // The news of a cancellation may be a moment behind.
    if (this.scope.consideredCancelled) this.stop('cancel');
    this.carryOut(proceed(this.state, ready, Date.now()));
    return conclusion;
  }
}
