import type { Airflow } from '../../../airflow/client/airflow.js';
import type { WatchedLogs } from '../../../model/watchers/source.js';

/** What the parts of one connection to Airflow share. */
export interface Link {
  airflow: Airflow;
  /** For each request. */
  calling: { signal: AbortSignal; retryFor: number };
  logs: WatchedLogs;
}
