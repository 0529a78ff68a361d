/** The version of the core's rules. A generation keeps the number that it began with, so that it replays alike. */
export const RULES = 2;

/** Each rule that has changed, and the version that brought it. docs/operations/upgrades.md says how to add one. */
const SINCE = {
  /** One account of periods serves ticks, manual runs, backfills and edits. */
  periods: 2,
  /** A retired DAG keeps its state for a time, and a renamed one hands it over. */
  restorableDags: 2,
  /** An event that several inputs select goes to one run. */
  eventInOneRun: 2,
  /** A rerun or a backfill that is asked for again is the same one. */
  repeatableRequests: 2,
  /** A DAG follows its alerts across generations, and asks Temporal when a stopped run ended. */
  followedAlerts: 2,
  /** A log keeps every digit of a number, and refuses bytes that are not text. */
  exactEvents: 2,
  /** A log keeps whole an event that it rejects. */
  keptRejects: 2,
  /** A page outlasts its `keep` while a DAG still needs its events. */
  pinnedPages: 2,
  /** An approval is given only by its responders, and one rejection rejects it. */
  strictApprovals: 2,
  /** A rerun keeps the state and the idempotency key of a task that had not succeeded. */
  resumedTasks: 2,
  /** A drain costs a task nothing, and losses past the free ones spend its retries. */
  freeDrains: 2,
  /** A callback's notifier is retried as an alert's is. */
  retriedCallbacks: 2,
  /** A task waits for a worker that has its run's version of the code, or a later one. */
  noOlderCode: 2,
  /** Alerts, callbacks, checks and a run's own steps go to a queue where they wait for no task's slot. */
  sideQueues: 2,
  /** A filter's glob matches a name in either Unicode form. */
  globsInAnyForm: 2,
  /** A workflow task that takes in an event while a local activity runs leaves a command too. */
  timersDuringLocalActivities: 2,
  /** An asset's state holds 64 KB. */
  largerState: 2,
  /** A run's plan leaves out a task's outlets if they are many. */
  unlistedOutlets: 2,
  /** A DAG makes sure that the overview has its unresolved failures, and asks Temporal why a run was terminated. */
  unresolvedFailures: 2,
  /** A task that had ended keeps its time of ending when it is marked. */
  marksKeepTimes: 2,
  /** A DAG records in the audit trail a pause or a resume that came from Temporal's own tools. */
  recordedSignals: 2,
  /** A log or a DAG that has said it is untroubled makes sure that the overview learns when it no longer is. */
  postedTrouble: 2,
  /** The overview takes summaries as updates too. */
  overviewUpdates: 2,
  /** A run that has gone on for some time is awaited with few heartbeats. */
  patientWaits: 2,
  /** No timer marks the end of a workflow task. It awaits a fix in the SDK: see docs/internals/sdk-workarounds.md. */
  noTaskEndTimers: Number.POSITIVE_INFINITY,
} as const;

export type Rule = keyof typeof SINCE;

/** Whether a workflow that began with the version `rules` follows a rule. */
export function follows(rules: number, rule: Rule): boolean {
  return rules >= SINCE[rule];
}
