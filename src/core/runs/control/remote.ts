import { sizeOf } from '../../../model/base/json.js';
import type { AttemptEnd, Failed } from '../../../model/runs/attempt.js';
import type { RemoteNews, RemoteProgress, RemoteRecord } from '../../../model/runs/remote.js';
import { taskOf } from '../../../model/runs/task-spec.js';
import { reportProblem } from '../../base/problems.js';
import { hasEnded, type Instance, type RunState, setState } from '../state.js';

// Remote work outlives the attempt that submitted it. The run therefore keeps a record of it, hands that to each
// attempt, and is the one to order a stop. A task has at most one piece of work that is not over.

/** Whether the work may be running, and the task's next attempt would attach to it. */
export function isAttachable(
  record: RemoteRecord | undefined,
): record is RemoteRecord & { state: 'submitting' | 'submitted' } {
  return record?.state === 'submitting' || record?.state === 'submitted';
}

/** The number of the work that the next attempt attaches to, or submits. */
export function nextNumber(record: RemoteRecord | undefined): number {
  return isAttachable(record) ? record.number : (record?.number ?? 0) + 1;
}

/** An attempt that was given up for lost may still be running. Only the newest attempt's news counts. */
export function recordRemote(state: RunState, news: RemoteNews, now: number): void {
  const { task, attempt, ref, what, link, note, isSubmitted } = news;
  const node = state.nodes.find(({ spec }) => spec.id === taskOf(task));
  const instance = node?.instances.find(({ id }) => id === task);
  state.bytes += sizeOf(news);
  state.stateWrites++;
  if (instance?.attempts !== attempt || !instance.isAttached) return;
  const { remote } = instance;
  instance.remote = {
    ...(isAttachable(remote) ? remote : { number: nextNumber(remote), since: now }),
    ...{ ref, what, link },
    state: isSubmitted ? 'submitted' : 'submitting',
  };
  if (isSubmitted && !hasEnded(instance)) setState(state, instance, 'deferred', note ? `${what}, ${note}` : what);
}

/** Takes in what an attempt has said of its work, and gives the attempt's end as it counts. */
export function endOfAttachment(instance: Instance, end: AttemptEnd & { remote?: RemoteProgress }): AttemptEnd {
  const { remote } = instance;
  if (!isAttachable(remote)) return end;
  remote.cursor = end.remote?.cursor ?? remote.cursor;
  const isLost = end.state === 'failed' && end.kind === 'lost';
  // After a lost worker the next attempt must read the outcome again, and not submit new work.
  if (end.remote?.isOver && !isLost) instance.remote = { ...remote, state: 'over' };
  // The work has gone on meanwhile, so however many workers are lost, the task has not failed.
  return isLost && remote.state === 'submitted' ? { ...end, drained: true } : end;
}

/** When the task's timeout ends its work, if that is under way. No lost worker moves it. */
export function remoteTimesOutAt({ remote, node: { spec } }: Instance): number | undefined {
  const isTimed = isAttachable(remote) && !remote.hasSucceeded;
  return isTimed && spec.timeout !== undefined ? remote.since + spec.timeout : undefined;
}

/**
 * The work may have succeeded while no worker was there to see it. Its timeout then counts for nothing, and a free
 * attempt reads the result.
 */
export function resumeIfSucceeded({ remote }: Instance): Failed | undefined {
  if (!remote?.hasSucceeded) return undefined;
  remote.state = 'submitted';
  return { state: 'failed', kind: 'lost', drained: true, beforeWork: true, message: 'its work had ended unseen' };
}

/** Notes how an order to stop the work has gone. A result of true says that the work had succeeded. */
export function recordStop(state: RunState, instance: Instance, end: AttemptEnd, now: number): void {
  const remote = instance.remote as RemoteRecord;
  if (end.state === 'success' && end.result === true) remote.hasSucceeded = true;
  remote.state = end.state === 'failed' ? 'abandoned' : 'over';
  if (end.state !== 'failed') return;
  const remedy = 'Stop it yourself. A retry or a rerun of the task stops it before it starts another.';
  const cause = end.message.replace(/\.$/, '');
  const problem = `Task ${JSON.stringify(instance.id)} could not stop ${remote.what}, which may still be running: ${cause}. ${remedy}`;
  reportProblem(state.problems, problem, now);
}

/** What a rerun takes over. It never attaches to the earlier run's work, but must not start its own beside it. */
export function leftToRerun(record: RemoteRecord | undefined): RemoteRecord | undefined {
  return record && record.state !== 'over' ? { ...record, state: 'abandoned', cursor: undefined } : undefined;
}
