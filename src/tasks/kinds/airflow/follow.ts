import { setTimeout as sleep } from 'node:timers/promises';
import { type DagRun, isActive, type TaskInstance } from '../../../airflow/client/dag-runs.js';
import { logOf } from '../../../airflow/client/task-logs.js';
import { causeIn } from '../../../core/runs/failure-causes.js';
import { clip, invalid, messageOf, show } from '../../../model/base/errors.js';
import { formatDuration, MINUTE, SECOND } from '../../../model/base/time.js';
import { instanceId } from '../../../model/runs/task-spec.js';
import type { Attempt } from '../../attempts/attempt.js';
import { RemoteFailure, type Watch } from '../../remote/shape.js';
import { obstacleOf } from './guards.js';
import { linkTo, type RunRef, type Site } from './place.js';

/** How often a task that waits checks that nothing keeps Airflow from running its DAG. */
const CHECK_DAG_EVERY = 30 * SECOND;
/** How long the teardowns of a run that is being stopped may take. */
const LONGEST_STOP = 10 * MINUTE;
/**
 * How long a process may outlive the mark on its task. Airflow does not report its end. By default it hears of the mark
 * with a heartbeat every 5 seconds, and is killed 5 seconds after it was asked to stop.
 */
const LINGERS = 15 * SECOND;
const [FAILED_TASKS, TAIL_LINES] = [3, 100];

/** Waits for a run to succeed. The cursor is the last thing that the task's log has said of it. */
export async function follow(site: Site, ref: RunRef, watch: Watch<string>, attempt: Attempt): Promise<void> {
  const { runs, poll } = site;
  const { signal } = attempt;
  for (;;) {
    const run = await runs.read(ref.dag, ref.id, signal);
    if (!run) throw failure(`somebody has deleted the run ${show(ref.id)} of the DAG ${show(ref.dag)} in Airflow.`);
    if (run.state === 'success') return checkNotEmpty(site, ref, run, signal);
    if (!isActive(run)) throw await whyFailed(site, ref, run, watch, attempt);
    do {
      const obstacle = obstacleOf(await runs.dag(ref.dag, signal));
      const news = obstacle ? `waits, since its DAG ${obstacle.is}. ${obstacle.remedy}` : newsOf(run);
      const wasCleared = run.state === 'queued' && watch.cursor === 'is running';
      const lines = [...(wasCleared ? ['somebody has cleared the run in Airflow'] : []), `the run ${news}`];
      if (news !== watch.cursor) await watch.print(lines, news, obstacle ? 'warn' : 'info');
      watch.note(news === 'is running' ? undefined : `which ${news.replace(/\.$/, '')}`);
    } while (!(await poll.changes(run, CHECK_DAG_EVERY, signal)));
  }
}

function newsOf({ state, logical_date: date }: DagRun): string {
  // The date that is made up for a run may be a moment ahead.
  return Date.parse(date ?? '') > Date.now() + MINUTE ? `waits for its logical date, ${date}` : `is ${state}`;
}

function failure(message: string): RemoteFailure {
  return new RemoteFailure(message, 'AirflowError');
}

/** Airflow leaves out each task whose dates do not hold the logical date, and calls a run with no tasks a success. */
async function checkNotEmpty(site: Site, ref: RunRef, run: DagRun, signal: AbortSignal): Promise<void> {
  if ((await site.runs.tasks(ref.dag, ref.id, { limit: 1 }, signal)).total > 0) return;
  throw failure(
    `Airflow ran no task of the DAG ${show(ref.dag)}. Check that the logical date ${run.logical_date} is between its start_date and its end_date. See ${linkTo(site, ref)}`,
  );
}

/** Copies the ends of the failed tasks' logs, and names the first of them. */
async function whyFailed(
  site: Site,
  ref: RunRef,
  run: DagRun,
  watch: Watch<string>,
  { signal, log }: Attempt,
): Promise<Error> {
  const { first, total } = await site.runs.tasks(ref.dag, ref.id, { state: 'failed', limit: FAILED_TASKS }, signal);
  // A run that fails by itself ends after its tasks. One that somebody marks ends before them.
  if (!first[0] || first.some(({ end_date }) => timeOf(end_date) >= timeOf(run.end_date)))
    await outlastProcesses(timeOf(run.end_date), signal);
  const dag = `the Airflow DAG ${show(ref.dag)}`;
  if (!first[0]) {
    return failure(
      `the run of ${dag} failed with no failed task. Somebody marked it, or it passed its dagrun_timeout. See ${linkTo(site, ref)}`,
    );
  }
  const tails = await Promise.all(
    first.map((task) =>
      logOf(site.runs, ref.dag, ref.id, task, signal).then(
        (lines) => ({ lines: lines.slice(-TAIL_LINES), problem: undefined }),
        (error: unknown) => ({ lines: [], problem: messageOf(error) }),
      ),
    ),
  );
  const lines = first.flatMap((task, index) => {
    const { lines: tail = [], problem } = tails[index] ?? {};
    const whose = `the log of Airflow's task ${nameOf(task)}`;
    return problem ? [`${whose} could not be read: ${problem}`] : [`the end of ${whose}:`, ...tail];
  });
  if (watch.cursor !== 'has failed') await watch.print(lines, 'has failed');
  const printed = (tails[0]?.lines ?? []).map((line) => ({ text: log.masks.text(line), stream: 'stdout' as const }));
  const cause = clip(causeIn(printed), 160).replace(/\.$/, '');
  const others = total > 1 ? ` and ${total - 1} more` : '';
  return failure(
    `task ${nameOf(first[0])}${others} of ${dag} failed${cause && `: ${cause}`}. See ${linkTo(site, ref, first[0])}`,
  );
}

function nameOf({ task_id, map_index }: TaskInstance): string {
  return show(instanceId(task_id, (map_index ?? -1) >= 0 ? (map_index as number) : undefined));
}

/**
 * Marks the run as failed, which is how Airflow stops one, and waits for its teardowns and its processes. True if it
 * had succeeded. `isRepeat` says that an earlier call may have marked it.
 */
export async function stop(
  { runs, poll }: Site,
  ref: RunRef,
  isRepeat: boolean,
  signal: AbortSignal,
): Promise<boolean> {
  const { dag, id, clears } = ref;
  const has = async (state: string): Promise<boolean> =>
    (await runs.tasks(dag, id, { state, limit: 1 }, signal)).total > 0;
  const until = Date.now() + LONGEST_STOP;
  let markedAt: number | undefined;
  let run = await runs.read(dag, id, signal);
  for (; run && isActive(run); run = await runs.read(dag, id, signal)) {
    if (markedAt === undefined) {
      await runs.markFailed(dag, id, signal);
      markedAt = Date.now();
    } else if (Date.now() >= until || !(await poll.changes(run, until - Date.now(), signal)))
      throw invalid(`it has not ended ${formatDuration(LONGEST_STOP)} after it was marked as failed.`);
  }
  // A run that was yet to be cleared has the end of an earlier time.
  if (!run || (markedAt === undefined && run.end_date === clears?.endedAt)) return false;
  // The mark skips the tasks that have not begun, and Airflow calls that a success once the teardowns have run.
  if (markedAt === undefined && run.state === 'success' && !(isRepeat && (await has('skipped')))) return true;
  if (await has('failed')) await outlastProcesses(markedAt ?? timeOf(run.end_date), signal);
  return false;
}

/** Waits out the processes of a run that was cut short at `since`, so that none of them runs beside a retry. */
async function outlastProcesses(since: number, signal: AbortSignal): Promise<void> {
  const left = Math.min(since + LINGERS - Date.now(), LINGERS);
  if (left > 0) await sleep(left, undefined, { signal });
}

function timeOf(date: string | null | undefined): number {
  return Date.parse(date ?? '');
}
