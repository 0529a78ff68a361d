import type { AirflowOrigin } from './views.js';

/** Such as `Airflow's task load/copy, in the run manual__1`. An event with no task came from its API or a trigger. */
export function describeAirflowOrigin({ event, dag, task, run, index }: AirflowOrigin): string {
  if (dag === undefined) return `Airflow, where it is event ${event} and no task made it`;
  return `Airflow's task ${dag}/${task}${index === undefined ? '' : `[${index}]`}, in the run ${run}`;
}
