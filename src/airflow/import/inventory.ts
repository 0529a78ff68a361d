import type { AirflowAsset, Bounds, DagDetails } from '../client/definitions.js';
import type { Declaration } from './python/declarations.js';

export interface AirflowDag extends DagDetails {
  /** Read only for a DAG that runs on time. */
  tasks?: Bounds[];
  /** What its Python file says, if it runs on time or has params, and the file may be read. */
  declaration?: Declaration;
}

export interface LeftOut {
  id: string;
  reason: string;
}

/** What has been read from an Airflow. */
export interface Inventory {
  /** Airflow's own. */
  version: string;
  /** The ids of all its DAGs, chosen or not. */
  ids: string[];
  /** False if only some DAGs were chosen. */
  whole: boolean;
  /** In the order of their ids. */
  dags: AirflowDag[];
  leftOut: LeftOut[];
  /** All its assets, whichever DAGs were chosen. */
  assets: AirflowAsset[];
  brokenFiles: string[];
}

/** Each text once, in an order that depends on no locale and no database. */
export function distinct(texts: Iterable<string>): string[] {
  return [...new Set(texts)].sort();
}
