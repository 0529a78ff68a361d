import { setTimeout as sleep } from 'node:timers/promises';
import { isActive, type NewRun } from '../../../airflow/client/dag-runs.js';
import { airflowFailureOf } from '../../../airflow/client/errors.js';
import { messageOf } from '../../../model/base/errors.js';
import { hash } from '../../../model/base/json.js';
import { iso, SECOND } from '../../../model/base/time.js';
import type { Attempt } from '../../attempts/attempt.js';
import { RemoteFailure } from '../../remote/shape.js';
import type { RunRef, Site } from './place.js';
import type { Request } from './request.js';

/** How many made-up logical dates are tried, if other runs have the first. */
const DATES = 10;
const CLEARS = 5;

/** Has Airflow begin the run, unless an earlier call has. */
export async function submit(site: Site, ref: RunRef, request: Request, attempt: Attempt): Promise<void> {
  const { runs } = site;
  const { dag, id, clears, beside } = ref;
  const { log, signal } = attempt;
  if (clears) return clear(site, ref, attempt);
  if (beside) {
    log.write(
      'warn',
      `Airflow's run ${beside.id} has this logical date with other inputs. It is kept, and the new run's logical date is within the same second. A task with depends_on_past waits until it is a success in the kept run.`,
    );
  }
  for (let tries = 1; ; tries++) {
    try {
      await runs.create(dag, bodyOf(ref, request, attempt, tries), signal);
      return;
    } catch (error) {
      const { status = 0, transient } = airflowFailureOf(error) ?? {};
      if (status < 400 || transient) throw error;
      // An earlier request may have arrived, whatever Airflow says of this one.
      if (await runs.read(dag, id, signal)) return;
      if (status === 409 && (request.logicalDate === null || beside) && tries < DATES) continue;
      throw new RemoteFailure(refusalOf(error, status, request), 'AirflowError');
    }
  }
}

/** After an answer that was lost, the run itself shows whether it has been cleared. */
async function clear({ runs }: Site, { dag, id, clears }: RunRef, { log, signal }: Attempt): Promise<void> {
  log.write('info', `Airflow allows one run for each logical date, so its run ${id} is cleared and runs again`);
  for (let tries = 1; ; tries++) {
    const run = await runs.read(dag, id, signal);
    if (!run || isActive(run) || (run.end_date ?? null) !== clears?.endedAt) return;
    try {
      await runs.clear(dag, id, signal);
      return;
    } catch (error) {
      if (!airflowFailureOf(error)?.transient || tries === CLEARS) throw error;
      await sleep(tries * SECOND, undefined, { signal });
    }
  }
}

function refusalOf(error: unknown, status: number, { logicalDate }: Request): string {
  if (status === 409)
    return `Airflow has just got another run for the logical date ${logicalDate}, and allows only one. If several tasks or items run this DAG, give them "logicalDate: null".`;
  return status === 400 ? `${messageOf(error)} Check the task's conf against the DAG's params.` : messageOf(error);
}

function bodyOf({ api, id, beside }: RunRef, request: Request, { input }: Attempt, tries: number): NewRun {
  const { logicalDate, conf } = request;
  const interval = request.interval ?? beside?.interval;
  const { run } = input;
  // Airflow 3 gives its own runs on events no date either. Any other DAG may count on "ds", and an interval needs a date.
  const needsNoDate = api === 'v2' && run.taken.length > 0 && !interval;
  const given = logicalDate ?? interval?.start;
  const unused = unusedDate(given ? Date.parse(given) : (run.firstDueAt ?? run.dueAt), `${id} ${tries}`);
  return {
    dag_run_id: id,
    logical_date: beside ? unused : (logicalDate ?? (needsNoDate ? null : unused)),
    ...(interval && { data_interval_start: interval.start, data_interval_end: interval.end }),
    conf,
    note: `Started by task ${conf.tidegate.task} of run ${run.id} of Tidegate's DAG ${run.dag}.`,
  };
}

/** A time within the same second, which no tick has and another run is unlikely to. */
function unusedDate(near: number, seed: string): string {
  const microseconds = 1 + (Number.parseInt(hash(seed, 8), 16) % 999_999);
  return iso(near).replace(/\d{3}Z$/, `${String(microseconds).padStart(6, '0')}Z`);
}
