import { airflowFailureOf } from '../../../airflow/client/errors.js';
import { invalid, show } from '../../../model/base/errors.js';
import type { TaskOutput } from '../../../model/runs/attempt.js';
import type { RunInfo } from '../../../model/runs/run.js';
import type { Attempt } from '../../attempts/attempt.js';
import { performRemote } from '../../remote/perform.js';
import type { RemoteKind } from '../../remote/shape.js';
import { follow, stop } from './follow.js';
import { obstacleOf, wayAround } from './guards.js';
import { airflow, type PlainAirflow } from './kind.js';
import { linkTo, type RunRef, siteOf } from './place.js';
import { type Request, requestOf } from './request.js';
import { submit } from './submit.js';

/** An attempt that attaches again needs no request, so that is made only when it is asked for. */
type Settings = PlainAirflow & { request(): Promise<Request> };

const airflowRun: RemoteKind<Settings, RunRef, string> = {
  async settings(attempt) {
    const settings = await attempt.workOutOptions(airflow);
    let request: Promise<Request> | undefined;
    return { ...settings, request: () => (request ??= requestOf(settings, attempt)) };
  },
  preview: async ({ dag, connection, request }) => ({
    does: `runs the Airflow DAG ${show(dag)}`,
    request: { type: 'airflow', connection, dag, ...(await request()) },
    example: '{"id": "r1", "link": ""}',
  }),
  locate,
  async open(ref, attempt) {
    const site = await siteOf(attempt, ref.connection);
    const link = linkTo(site, ref);
    // An earlier order to stop may have been carried out in part.
    let stops = attempt.input.stopsRemote ? (attempt.input.handedBack ?? 1) - 1 : 0;
    return {
      what: `the run ${show(ref.id)} of the Airflow DAG ${show(ref.dag)}`,
      link,
      submit: async ({ request }) => submit(site, ref, await request(), attempt),
      watch: (watch) => follow(site, ref, watch, attempt).then(() => ({ id: ref.id, link })),
      stop: () => stop(site, ref, stops++ > 0, attempt.signal),
      mayPass: (error) => airflowFailureOf(error)?.transient === true,
    };
  },
};

export function perform(attempt: Attempt): Promise<TaskOutput> {
  return performRemote(attempt, airflowRun);
}

async function locate(settings: Settings, name: string, attempt: Attempt): Promise<RunRef> {
  const { connection, dag, keepSchedule, existingRun } = settings;
  const { signal, input, log } = attempt;
  const [site, request] = [await siteOf(attempt, connection), await settings.request()];
  const { api } = await site.runs.airflow.about({ signal });
  const status = await site.runs.dag(dag, signal);
  const subject = `the DAG ${show(dag)} of Airflow at ${site.runs.airflow.base}`;
  const obstacle = obstacleOf(status);
  if (obstacle) throw invalid(`${subject} ${obstacle.is}. ${obstacle.remedy}`);
  if (status?.schedule && !keepSchedule) {
    const twice = `${subject} has a schedule of its own (${status.schedule}), so both Airflow and Tidegate would start it. Give it schedule=None in Airflow. If it is meant to have both, give the task "keepSchedule: true".`;
    if (!isAskedFor(input.run)) throw invalid(twice);
    log.write('warn', twice);
  }

  const ref: RunRef = { connection, api, dag, id: `tidegate__${name}` };
  const existing = request.logicalDate === null ? undefined : await site.runs.onDate(dag, request.logicalDate, signal);
  if (!existing) return ref;
  const theirs = { ...ref, id: existing.dag_run_id };
  if (wayAround(existing, request, existingRun === 'repeat', linkTo(site, theirs)) === 'clear')
    return { ...theirs, clears: { endedAt: existing.end_date ?? null } };
  const { data_interval_start: start, data_interval_end: end } = existing;
  return { ...ref, beside: { id: theirs.id, interval: start && end ? { start, end } : null } };
}

/** A person who asks for a run wants it besides those of a schedule. A rerun of a tick or of events still stands for them. */
function isAskedFor({ cause, tick, taken }: RunInfo): boolean {
  return cause === 'manual' || cause === 'backfill' || (cause === 'rerun' && !tick && taken.length === 0);
}
