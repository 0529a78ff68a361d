/** What the run of a task, which has none of its code, must know about its kind. */
export interface KindTraits {
  /** An attempt takes one of a worker's slots. For any other kind, the worker only works out options or makes a check. */
  takesSlot?: true;
  /** A workflow of its own repeats its check. Its timeout runs through the checks and through the waits between retries. */
  polls?: true;
  /** Its result names the tasks after it that are to run. */
  chooses?: true;
  /** A person answers it. */
  asks?: true;
  /** The answer can be a rejection, which holds back the tasks after it. */
  canBeRejected?: true;
  /** It hands its work to this kind of Temporal task on a task queue that is not Tidegate's. */
  handsOver?: 'activity' | 'workflow';
  /** Another system does its work, which outlives an attempt. The run keeps a record of that work, and stops it. */
  runsElsewhere?: true;
}

/** The kinds of task. Each has its options and its attempts in a folder of `src/tasks/kinds`. */
const TASK_KINDS = {
  function: { takesSlot: true },
  branch: { takesSlot: true, chooses: true },
  python: { takesSlot: true },
  command: { takesSlot: true },
  pod: { runsElsewhere: true },
  resource: { runsElsewhere: true },
  activity: { handsOver: 'activity' },
  workflow: { handsOver: 'workflow' },
  signal: {},
  trigger: {},
  airflow: { runsElsewhere: true },
  sensor: { polls: true },
  time: {},
  event: {},
  approval: { asks: true, canBeRejected: true },
  choice: { asks: true },
  form: { asks: true },
} as const satisfies Record<string, KindTraits>;

export type TaskKind = keyof typeof TASK_KINDS;

export const TASK_KIND_NAMES = Object.keys(TASK_KINDS) as [TaskKind, ...TaskKind[]];

/** A spec leaves out this kind. */
export const DEFAULT_KIND: TaskKind = 'function';

export function traitsOf({ kind = DEFAULT_KIND }: { kind?: TaskKind }): KindTraits {
  // A newer release may have deployed a kind that this one does not know.
  return TASK_KINDS[kind] ?? {};
}
