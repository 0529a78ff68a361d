import { type Airflow, airflowAt, at } from '../../../airflow/client/airflow.js';
import { DagRuns, type TaskInstance } from '../../../airflow/client/dag-runs.js';
import { RunPoll } from '../../../airflow/client/run-poll.js';
import { show } from '../../../model/base/errors.js';
import type { Attempt } from '../../attempts/attempt.js';
import { readConnection } from '../../remote/connection.js';

/** Where a task's run in Airflow is, and how it stands to the run that had its logical date. */
export type RunRef = {
  connection: string;
  api: 'v1' | 'v2';
  dag: string;
  id: string;
  /** The run exists and is to be cleared. This is when it had ended, which clearing changes. */
  clears?: { endedAt: string | null };
  /** The run that has the logical date with other inputs, and its data interval. */
  beside?: { id: string; interval: { start: string; end: string } | null };
};

/** What the tasks of a worker share of one Airflow. */
export interface Site {
  runs: DagRuns;
  poll: RunPoll;
}

const sites = new WeakMap<Airflow, Site>();

export async function siteOf(attempt: Attempt, connection: string): Promise<Site> {
  const airflow = airflowAt((await readConnection(attempt, connection)).url, `the connection ${show(connection)}`);
  const runs = new DagRuns(airflow);
  if (!sites.has(airflow)) sites.set(airflow, { runs, poll: new RunPoll(runs) });
  return sites.get(airflow) as Site;
}

/** The page of a run, or of one of its tasks, in Airflow's web UI. */
export function linkTo({ runs }: Site, { api, dag, id }: RunRef, task?: TaskInstance): string {
  const index = task?.map_index ?? -1;
  const path =
    api === 'v2'
      ? [at`/dags/${dag}/runs/${id}`, task && at`/tasks/${task.task_id}`, index >= 0 && `/mapped/${index}`]
      : [
          at`/dags/${dag}/grid?dag_run_id=${id}`,
          task && at`&task_id=${task.task_id}`,
          index >= 0 && `&map_index=${index}`,
        ];
  return runs.airflow.base + path.filter(Boolean).join('');
}
