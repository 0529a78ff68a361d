import { BaseSequencer } from 'vitest/node';

const SLOWEST_FIRST = [
  // It moves a fake clock by hours, which is slow in a process where earlier files have left repeating timers.
  '/core/runs/nodes',
  '/airflow/live/',
  '/ship/install',
  '/dbt/runs',
  '/ship/dbt',
  '/dbt/definitions',
  '/python/',
  '/tasks/processes/',
  '/engine/assets/log',
  '/engine/runs/callback-timeout',
  '/engine/recovery/recovery',
  '/engine/dags/time',
  '/engine/',
  '/watchers/conformance',
  '/ship/',
  '/cli/',
  '/web/',
  '/upgrades/',
  '/http/',
  '/airflow/',
  '/code/',
  '/tasks/',
  '/temporal/',
  '/',
];

/** With no earlier run to learn from, Vitest goes by size, and a short but slow file would end up running alone. */
export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => SLOWEST_FIRST.findIndex((part) => moduleId.includes(`/test${part}`));
    return (await super.sort(files)).toSorted((x, y) => rank(x) - rank(y));
  }
}
