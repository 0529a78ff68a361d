import { CancellationScope, condition, isCancellation, sleep } from '@temporalio/workflow';
import {
  endOfAttachment,
  isAttachable,
  recordStop,
  remoteTimesOutAt,
  resumeIfSucceeded,
} from '../../core/runs/control/remote.js';
import type { Instance, RunState } from '../../core/runs/state.js';
import { backoff, SECOND } from '../../model/base/time.js';
import type { AttemptEnd, Report, TaskInput } from '../../model/runs/attempt.js';
import type { Steps } from './steps.js';
import { rethrowIfCancelled, tookTooLong } from './task-activity.js';
import type { Waits } from './waits.js';

/** How often an order to stop is given again, when its worker was lost or lacked the code. */
const STOP_TRIES = 40;
/** How long a request to start the work may still be on its way, after the attempt that sent it has ended. */
const IN_FLIGHT = 3 * SECOND;

/** Keeps the remote work of a run's tasks to their timeouts, and stops it when nothing waits for it any more. */
export class RemoteWork {
  /** The input of each task's newest attempt, from which a worker can find the task's code. */
  private readonly inputs = new Map<Instance, TaskInput>();
  private readonly stops = new Map<Instance, Promise<void>>();
  private readonly timedOut = new Set<Instance>();

  constructor(
    private readonly state: RunState,
    private readonly steps: Steps,
    private readonly waits: Waits,
  ) {}

  /** Runs the activity of one attempt, which submits the task's work or attaches to it. */
  async attach(instance: Instance, input: TaskInput, bytes: number): Promise<AttemptEnd & Report> {
    this.inputs.set(instance, { ...input, args: {}, state: undefined, numberTypes: undefined });
    // The activity hears of a cancellation only with its next heartbeat. Work that is still being submitted has to
    // wait for that, or it could appear after it had been stopped.
    CancellationScope.current().cancelRequested.catch(() => {
      if (!instance.isAttached || instance.remote?.state !== 'submitted') return;
      delete instance.isAttached;
      void this.stop(instance);
    });
    // Whatever ended the last attempt has not touched the work.
    if (isAttachable(instance.remote)) delete instance.message;
    instance.isAttached = true;
    try {
      return endOfAttachment(instance, (await this.steps.perform(instance, input, bytes)) as AttemptEnd);
    } finally {
      delete instance.isAttached;
    }
  }

  /** Runs `attempt`, unless the work's time is up first. Then the work has been stopped when this returns. */
  async timed(instance: Instance, attempt: () => Promise<AttemptEnd>): Promise<AttemptEnd> {
    const { timeout } = instance.node.spec;
    if (timeout === undefined) return attempt();
    this.timedOut.delete(instance);
    const [scope, clock] = [new CancellationScope(), new CancellationScope()];
    let isLate = false;
    clock
      .run(async () => {
        await condition(() => remoteTimesOutAt(instance) !== undefined);
        const left = (remoteTimesOutAt(instance) ?? 0) - Date.now();
        await sleep(Math.max(left, 1), { summary: `The timeout of ${instance.id}` });
        isLate = true;
        this.timedOut.add(instance);
        scope.cancel();
      })
      .catch((error: unknown) => {
        if (!isCancellation(error)) throw error;
      });
    try {
      const end = await scope.run(attempt);
      if (!scope.consideredCancelled || end.state === 'success') return end;
    } catch (error) {
      // No attempt follows a cancel, so what the timeout's order has left for one must be stopped by another order.
      if (isLate && CancellationScope.current().consideredCancelled)
        await this.stop(instance).then(() => resumeIfSucceeded(instance));
      rethrowIfCancelled(error);
      if (!scope.consideredCancelled) throw error;
    } finally {
      clock.cancel();
    }
    await this.stop(instance);
    return resumeIfSucceeded(instance) ?? tookTooLong(timeout);
  }

  /** Resolves when none of the task's work runs, or the run has noted that it could not be stopped. */
  stop(instance: Instance): Promise<void> {
    const input = this.inputs.get(instance);
    const underWay = this.stops.get(instance);
    if (underWay || !input || !isAttachable(instance.remote)) return underWay ?? Promise.resolve();
    const { what } = instance.remote;
    const order = { ...input, ...(this.timedOut.delete(instance) && { stopsForTimeout: true as const }) };
    const stopped = CancellationScope.nonCancellable(async () => {
      const end = await this.waits.during(instance, 'deferred', `${what} to stop`, () => this.order(instance, order));
      recordStop(this.state, instance, end, Date.now());
      this.stops.delete(instance);
    });
    this.stops.set(instance, stopped);
    return stopped;
  }

  private async order(instance: Instance, input: TaskInput): Promise<AttemptEnd> {
    if (instance.remote?.state === 'submitting') await sleep(IN_FLIGHT);
    for (let tries = 1; ; tries++) {
      const end = await this.steps.stopRemote(instance, { ...input, remote: instance.remote, handedBack: tries });
      if (end.state !== 'failed' || end.kind === 'failed' || tries === STOP_TRIES) return end;
      await sleep(backoff(tries, 250, 30 * SECOND));
    }
  }
}
