/** What Airflow has recorded of one DAG that runs on assets. Times are in milliseconds. */
export interface DagHistory {
  /** The events of its inputs, oldest first. */
  events: PastEvent[];
  runs: PastRun[];
}

export interface PastEvent {
  id: number;
  /** Its URI. */
  asset: string;
  at: number;
  /** The id of this DAG's run that took it. */
  run?: string;
  /** Airflow still counts its asset towards the DAG's next run. */
  isQueued: boolean;
}

export interface PastRun {
  id: string;
  cause: 'assets' | 'backfill' | 'other';
  /** For a run on assets, when the event came that completed its condition. Clearing a run does not change this. */
  dueAt: number;
  createdAt: number;
  startedAt?: number;
  /** Missing while it is active. */
  endedAt?: number;
}

/** What the simulator did with the same events. */
export interface Replay {
  runs: number;
  /** When the run started that took each event, by the event's id. One that no run took is missing. */
  starts: Map<number, number>;
}
