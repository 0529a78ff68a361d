import { Context } from '@temporalio/activity';
import { SECOND } from '../../model/base/time.js';
import { WATCHER_TIMEOUT } from '../../model/engine/heartbeats.js';
import type { Pulse } from '../../model/watchers/watcher.js';
import type { TemporalConnection } from '../../temporal/connection.js';

const STARTED = 2;

/**
 * Sends a watcher's heartbeats while `work` runs. Temporal Cloud bills each one, so an idle owner sends few. It sends one
 * within a second if its pulse has changed, or if it must stop, which the SDK hears only in the answer to a heartbeat.
 */
export async function withPulse<T>(temporal: TemporalConnection, pulse: Pulse, work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const longestPause = (context.info.heartbeatTimeoutMs || WATCHER_TIMEOUT) / 2;
  let [sent, isLooking, isOver] = ['', false, false];
  const beat = (): void => {
    if (isOver) return;
    sent = JSON.stringify(pulse);
    context.heartbeat(pulse);
    idle.refresh();
  };
  const look = async (): Promise<void> => {
    if (JSON.stringify(pulse) !== sent) return beat();
    if (isLooking) return;
    isLooking = true;
    if (!(await isStillOwner(temporal, context).catch(() => false))) beat();
    isLooking = false;
  };
  const idle = setInterval(beat, longestPause);
  const looks = setInterval(look, SECOND);
  try {
    return await work();
  } finally {
    isOver = true;
    for (const timer of [idle, looks]) clearInterval(timer);
  }
}

/** To describe a workflow is not billed, and writes nothing. */
async function isStillOwner(temporal: TemporalConnection, { info }: Context): Promise<boolean> {
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  const described = await temporal.describe(workflowId, runId);
  const own = described?.raw.pendingActivities?.find(({ activityId }) => activityId === info.activityId);
  return described?.status.name === 'RUNNING' && own?.state === STARTED && own.attempt === info.attempt;
}
