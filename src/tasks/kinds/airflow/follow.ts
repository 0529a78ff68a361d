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
const [FAILED_TASKS, TAIL_LINES] = [3, 100];

/** Waits for a run to succeed. The cursor is the last thing that the task's log has said of it. */
export async function follow(site: Site, ref: RunRef, watch: Watch<string>, attempt: Attempt): Promise<void> {
  const { runs, poll } = site;
  const { signal } = attempt;
  for (;;) {
    const run = await runs.read(ref.dag, ref.id, signal);
    if (!run) throw failure(`somebody has deleted the run ${show(ref.id)} of the DAG ${show(ref.dag)} in Airflow.`);
    if (run.state === 'success') return checkNotEmpty(site, ref, run, signal);
    if (!isActive(run)) throw await whyFailed(site, ref, watch, attempt);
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
async function whyFailed(site: Site, ref: RunRef, watch: Watch<string>, { signal, log }: Attempt): Promise<Error> {
  const { first, total } = await site.runs.tasks(ref.dag, ref.id, { state: 'failed', limit: FAILED_TASKS }, signal);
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

/** Marks the run as failed, which is how Airflow stops one, and waits for its teardowns. True if it had succeeded. */
export async function stop({ runs, poll }: Site, { dag, id, clears }: RunRef, signal: AbortSignal): Promise<boolean> {
  const until = Date.now() + LONGEST_STOP;
  for (let isMarked = false; ; isMarked = true) {
    const run = await runs.read(dag, id, signal);
    // A run that was yet to be cleared has the success of an earlier time.
    if (!run || !isActive(run)) return !isMarked && run?.state === 'success' && run.end_date !== clears?.endedAt;
    if (!isMarked) await runs.markFailed(dag, id, signal);
    else if (Date.now() >= until || !(await poll.changes(run, until - Date.now(), signal)))
      throw invalid(`it has not ended ${formatDuration(LONGEST_STOP)} after it was marked as failed.`);
  }
}
