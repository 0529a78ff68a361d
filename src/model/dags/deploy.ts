/** Pending events that a deploy throws away. They stay in their log. */
export interface DroppedEvents {
  dag: string;
  /** The asset's URI, or the alias's name. */
  asset: string;
  /** Null if no worker runs, so that they cannot be counted. */
  events: number | null;
  reason: 'removed' | 'repartitioned';
}

export interface Rename {
  dag: string;
  formerly: string;
}

/** What a deploy does. The lists of text hold DAG ids, unless they say otherwise. */
export interface DeployPlan {
  project: string;
  added: string[];
  /** Those of `added` that had been retired, and come back as they were. */
  revived: string[];
  renamed: Rename[];
  changed: string[];
  /** Only the version of the project's code is new. */
  codeChanged: string[];
  unchanged: string[];
  retired: string[];
  /** An added DAG that looks like a retired one, whose state `formerly` would carry over. */
  likelyRenames: Rename[];
  /** A `formerly` that carries nothing over: its DAG is live already, or the old one is gone. */
  ignoredRenames: Rename[];
  dropped: DroppedEvents[];
  /** DAGs whose keys change, so that they forget which have run and end their backfills. */
  repartitioned: string[];
  /** Assets that lose their last producer, by URI, and the DAGs of any project that still wait for them. */
  unproduced: { asset: string; dags: string[] }[];
  /** The names of its watchers, and of those that it removes. */
  watching: string[];
  unwatched: string[];
  /** It retires a DAG or loses something, so the command asks first. */
  needsConfirmation: boolean;
}

export interface DeployReport extends DeployPlan {
  /** Workflows that had been stopped, and go on from their last state. */
  restored: string[];
  /** Workflows that had gone with their history, and begin again from nothing. */
  lost: string[];
}

/** How many of the DAGs, and then of the assets, that a deploy must set up it has set up. */
export interface DeployProgress {
  of: 'DAGs' | 'assets';
  done: number;
  total: number;
}
