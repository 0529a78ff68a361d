import type { StoredFailure } from '../../model/assets/checks.js';
import type { Note } from '../../model/audit/entry.js';
import type { HoldList } from '../../model/audit/hold.js';
import type { LogId } from '../../model/base/ids.js';
import { follows, RULES } from '../../model/base/rules.js';
import type { Problems } from '../../model/base/views.js';
import type { AlertInput } from '../../model/dags/alert.js';
import type { BackfillRequest, Slot } from '../../model/dags/backfill.js';
import type { EndedRun, Resumption, Segment } from '../../model/dags/lookups.js';
import type { ScheduleSpec, Tick } from '../../model/dags/schedule.js';
import type { DagSpec, InputSpec } from '../../model/dags/spec.js';
import type { Alert, BackfillDescription, Counters, InputDescription } from '../../model/dags/views.js';
import type { Deployment } from '../../model/engine/messages.js';
import type { RecentRun } from '../../model/engine/overview.js';
import type { HeldSpan, InlineEntry, RunEnding, RunInfo, Selector, Span } from '../../model/runs/run.js';
import { noProblems } from '../base/problems.js';
import type { Range } from '../base/ranges.js';
import { inputIndexOf } from './inputs/input-index.js';
import type { Ledger } from './ticks/ledger.js';

/** Set after a lookup has failed, until it is time to try again. */
export interface Stall {
  count: number;
  retryAt: number;
  error: string;
}

/** How far a DAG has got in one log. */
export interface Feed {
  epoch: number;
  /** The first seq that it was given. */
  first: number;
  /** Events up to here are staged or have been received. */
  cursor: number;
  /** The newest seq that the log has announced. */
  head: number;
  /** No run starts before the cursor gets here. It trails the head, so that a busy log cannot delay runs for ever. */
  owed: number;
  /** A read up to `owed` has begun, so `owed` must not move until that read ends. */
  reading?: true;
  /** Events that wait for the rest of their step, for their turn in time, or for room. */
  staged: (Segment & { until: number })[];
  /** The gate has no room for its next event. */
  full?: true;
  /** The last seq that passed its selector and was still thrown away. A thinned span must not extend over it. */
  dropped?: number;
  stalled?: Stall;
}

/** What a log last said of its failures. */
export interface InputHealth {
  epoch: number;
  changedAt: number;
  count: number;
  /** As many of the `count` as have come and have room, and their size. */
  failures: StoredFailure[];
  bytes: number;
  /** The DAG has asked for the rest. */
  asked?: true;
  /** The input is new, and its log has not reported since. */
  unheard?: true;
  /** The seq of an event that may have ended a failure, until that event has reached a gate. */
  recoveredAt?: number;
}

/** The health of the inputs that have checks. Use the functions of inputs/health.ts. */
export interface DagHealth {
  logs: Record<LogId, InputHealth>;
  bytes: number;
  /** Rises whenever what is held may have changed. */
  version: number;
  /** When all these logs last answered, and whether the DAG has been out of touch since. */
  answeredAt: number;
  unsure?: true;
}

/** The finer keys of a rollup, as ordinals. */
export interface RollupParts {
  all: Range;
  have: Range[];
}

/** An input's pending events, for one partition. */
export interface PendingEvents {
  spans: HeldSpan[];
  count: number;
  newest: number;
  /** When the first event came. It is left out for partitions, to save room. */
  since?: number;
  parts?: RollupParts;
}

/** What an input brought to a partition's earlier runs. No span means that its events could be anywhere. */
export interface EarlierInput {
  span?: Span;
  /** Left out if the input counted. */
  parts?: RollupParts;
}

/** The deadlines that have fired for a run, and the average runtime when it became due. */
export interface DeadlineWatch {
  fired: [index: number, at: number][];
  average?: number;
}

/** A gate holds the pending events of one partition, or of a DAG that has none, and tracks how near they are to a run. */
export interface Gate {
  /** By input key. An input with no pending event has no entry. */
  pending: Record<string, PendingEvents>;
  /** Set once the partition has run. */
  ran?: FinishedPartition;
  /** The tick that waits for the condition. */
  tick?: Tick;
  /**
   * Three times: since when the condition has been met apart from inputs with `waitAtMost` (`restAt`), since when it
   * has been met (`metAt`), and since when it has outlasted `debounce` (`dueAt`).
   */
  restAt?: number;
  metAt?: number;
  dueAt?: number;
  /** The next time at which it changes with no new event. */
  wake?: number;
  watch?: DeadlineWatch;
  /** For `settle`: the DAG's count of arrivals at its last event, and whether nothing more is on its way. */
  arrivals?: number;
  settled?: true;
  /**
   * When an event last arrived while it was settled. Earlier waits for a pause or a slot do not count towards
   * `maxWait`.
   */
  unsettledAt?: number;
}

/** A partition that has run. */
export interface FinishedPartition {
  inputs: Record<string, EarlierInput>;
  tick?: RunInfo['tick'];
  /** Kept only for keys that are not times, which the ledger cannot hold. */
  failed?: true;
  cancelled?: true;
  /** The day of its tick. */
  day?: string;
}

/** A run that is queued or active. */
export interface Run {
  id: string;
  cause: RunInfo['cause'];
  dueAt: number;
  /** The time of the newest event that it takes. */
  eventAt?: number;
  startedAt?: number;
  logical?: number;
  partition?: string;
  late?: true;
  /** What it fills in the ledger. */
  period?: Range;
  /** The timetable whose ledger that is, if it is not the DAG's own. */
  timetable?: string;
  /** With time keys: what it also fills in the ledger of its tick's timetable. */
  tickEntry?: { period: Range; timetable: string };
  /** When the time of its key is over, if an operator asked for that key. */
  keyEnd?: number;
  /** Set on an operator's run that does the work of the ticks in this range of time, or of its key. */
  standsFor?: Range | 'key';
  /** The id that its DAG had when it started, if that has changed. */
  dag?: string;
  /** The project that its DAG had when it started, if the DAG has moved since. */
  project?: string;
  backfill?: string;
  /** It is a rerun of a run that took events. */
  repeatsEvents?: true;
  /** For a rerun from one task, or with marks: the run whose other outcomes it keeps. */
  keepsFrom?: string;
  /** For a rerun of failed tasks: the run in which they failed. */
  finishes?: string;
  /** Tells a retry from another request for the same id. For a rerun it is a hash of what was asked for. */
  request?: string;
  watch?: DeadlineWatch;
  /** Kept until Temporal confirms the start, so that a start is never dropped. */
  launch?: RunInfo;
  /** Set from the run's end until the timeline reaches that end. */
  ended?: EndedRun;
  /** Set until Temporal has been asked to cancel it. */
  cancel?: true;
}

/** Where a run stands in the sequence that `dependsOnPast` keeps to. */
export type Place = Pick<Run, 'partition' | 'period' | 'timetable' | 'logical'>;

/** A run that did not succeed, and that nothing has repaired. */
export interface Failure extends Place {
  /** Left out if it ended before the DAG had `dependsOnPast`. Its period can then cover several runs. */
  id?: string;
  /** The id that its DAG had, if that has changed. */
  dag?: string;
  ending: Exclude<RunEnding, 'success'>;
  /** It was cancelled in the queue, so there is nothing to rerun. */
  unstarted?: true;
  tookEvents?: true;
  /** The backfill that has counted it, and as what. */
  backfill?: { id: string; counted: 'failed' | 'cancelled' };
}

/** A run that failed or was terminated, and is unresolved. */
export interface FailedRun extends Place, Pick<EndedRun, 'id' | 'at' | 'error' | 'tasks'> {
  dag?: string;
  project?: string;
  ending: 'failed' | 'terminated';
  cause?: RunInfo['cause'];
  /** Set once a rerun has failed too. */
  first?: { id: string; failures: number };
  /** It was read from a ledger, so its id is made up, and its period can cover several runs. */
  recalled?: true;
}

/** Use the functions of unresolved/list.ts. */
export interface UnresolvedFailures {
  /** Oldest first. */
  runs: FailedRun[];
  /** Those that are only counted, and when the last of them ended. */
  unlisted?: { count: number; at: number };
  /** It rises with each change. `posted` is the last that the overview is sure to have. */
  version: number;
  posted: number;
}

/** The next few ticks of a schedule, a `resetAt` or an `expect`. */
export interface Clock {
  /** A hash of its schedule. */
  source: string;
  since: number;
  /** Ticks up to here have been fetched. */
  cursor: number;
  /** With catch-up, a tick can miss a deadline while it waits here behind an earlier one. */
  ahead: (Tick & { watch?: DeadlineWatch })[];
  done?: true;
  /** It took over from another schedule, so ticks from before `since` are owed too. */
  edited?: true;
  /** Where the intervals of that schedule ended. It is set until the first ticks are fetched. */
  joinsAt?: number;
  /** The logical date of a tick that the other schedule still owed, until a tick of this one stands in for it. */
  owed?: number;
  /** How far the other schedule's days or keys had got. It too is set until the first ticks are fetched. */
  resumes?: Resumption;
}

export interface Backfill
  extends BackfillRequest,
    Pick<BackfillDescription, 'skipped' | 'success' | 'failed' | 'cancelled'> {
  state: Exclude<BackfillDescription['state'], 'held'>;
  /** The position of the first slot that has not been fetched; null when all have. */
  next: number | null;
  ahead: Slot[];
  /** The key of its latest run. Under rules 1, ticks that share it run too, although the ledger has it by then. */
  lastKey?: string;
  /** When it was added, and when its state last changed. */
  addedAt: number;
  changedAt?: number;
  /** A hash of what was asked for, which tells a repeat of the request. */
  request?: string;
}

/** What became of some events. Those that a selector refused are not noted, since the selector can be applied again. */
export interface FateNote {
  input: string;
  key: string;
  spans: HeldSpan[];
  fate: 'taken' | 'filtered' | 'expired' | 'discarded';
  /** The run's id, or the reason. */
  detail: string;
}

/** All that a DAG remembers: plain JSON, which the functions of this folder update in place. */
export interface DagState {
  /** The version of the rules that it follows. */
  rules: number;
  spec: DagSpec;
  revision: number;
  retired: boolean;
  /** While it is retired: until when it keeps all that it had, in case it is deployed again. */
  keptUntil?: number;
  /** Its successor: the DAG that it was renamed to, which takes over its state. */
  heir?: string;
  /** A deploy that waits for the state of the DAG that this one was renamed from. */
  inheriting?: Deployment;
  /** The latest pause; `until` is null while it lasts. */
  pause: { since: number; until: number | null } | null;
  /** Pauses and resumes that the timeline has not reached yet. */
  switches: { paused: boolean; at: number }[];
  /** Who asked for the pause and why, if they said. */
  pausedBy?: { by?: string; reason?: string };
  /** Pauses and resumes from Temporal's own tools, until the audit trail has them. */
  unrecorded?: Note[];
  /** The namespace's holds, and the time for which they last kept this DAG back. Use the functions of holds/dag.ts. */
  holds?: HoldList;
  holdStartsAt?: number;
  holdEndsAt?: number;

  /** The time of the last thing that was acted on. After an outage it advances through the gap, one thing at a time. */
  clock: number;
  /** The time of the last barrier (stored as "survey"): everything that happened before it is known. */
  surveyedAt: number;
  needsSurvey: boolean;
  clocks: Record<string, Clock>;
  /** Set while ticks or a backfill's slots cannot be worked out. */
  stalled?: Stall;
  /** The partition whose gate has the latest tick. */
  tickKey?: string;
  /** When the last tick was due that has run, been queued or been counted as missed, under any schedule. */
  tickedTo?: number;
  /** That tick's logical date, day and key. */
  lastTick?: Pick<Tick, 'logical' | 'day' | 'key'>;
  /** The ticks of earlier schedules that were due and will not run, until they have been counted as missed. */
  abandoned: { schedule: ScheduleSpec; after: number; until: number }[];
  /** The tick of `@once` has fired. */
  tickedOnce?: true;
  missed: { count: number; last: number | null };
  lastReset: number | null;

  feeds: Record<LogId, Feed>;
  health?: DagHealth;
  /** For these two, use the functions of gates.ts, which name the entries and keep an index beside them. */
  gates: Record<string, Gate>;

  finished: Record<string, FinishedPartition>;
  /** The next three are by input key. */
  counters: Record<string, Counters & Pick<InputDescription, 'reasons'>>;
  /** Inputs that a deploy removed with events pending. Their counters stay. */
  removed: InputSpec[];
  sticky: Record<string, { newest: number; used?: true }>;
  versions: Record<string, Record<string, string>>;
  /** The selectors that thinned spans refer to, by name. `sieves` is the stored word for selectors. */
  sieves: Record<string, Selector>;
  /** Copies of the newest few events. */
  inline: InlineEntry[];
  arrivals: number;
  fates: FateNote[];
  /** The upstream DAGs that `settle` last found busy. */
  busyUpstream: string[];

  /** Runs that are decided and wait for a slot, oldest first. */
  queue: Run[];
  active: Run[];
  /** The last few runs that were cancelled in the queue, for a caller who asks again. */
  dequeued: string[];
  /** The last few reruns, each with a hash of what was asked for. */
  reruns: { id: string; request: string; at: number }[];
  backfills: Backfill[];
  /** For these two, use the functions of periods.ts. */
  ledger: Ledger;
  timetables: { name: string; schedule?: ScheduleSpec; ledger: Ledger }[];
  /** The periods that operators had run or marked before their ticks fired, and when they last asked. See done-ahead.ts. */
  doneAhead: { ticks: Ledger; keys: Ledger; askedAt: number };
  /** When the last few runs started, for `rateLimit`, and how long the last few took. */
  starts: number[];
  runtimes: number[];
  ended: Record<RunEnding, number>;
  lastRun: Pick<EndedRun, 'id' | 'state' | 'at'> | null;
  unresolved: UnresolvedFailures;
  /** Set while the overview may have a summary which says that it is untroubled. */
  reportedUntroubled?: true;
  /** The last few runs that had started and have ended, oldest first. */
  recentRuns?: RecentRun[];
  /** For `dependsOnPast`: those with periods first, in their order. Use the functions of past/failures.ts. */
  failures?: Failure[];
  /** The ticks up to here came while `dependsOnPast` held the DAG, and its queue had no room for them. */
  heldUntil?: number;

  /** By clock name: whether a run has succeeded since the last check, and the alert if that check failed. */
  expectations: Record<string, { met: boolean; open?: Alert }>;
  /** Alerts that wait until Temporal confirms the start of their workflows. */
  outbox: AlertInput[];
  /** Ids of the alerts whose workflows have started and not ended. */
  notifying: string[];
  problems: Problems;
}

export function blankDag(spec: DagSpec): DagState {
  return {
    rules: RULES,
    spec,
    revision: 0,
    retired: false,
    pause: null,
    switches: [],
    clock: 0,
    surveyedAt: 0,
    needsSurvey: false,
    clocks: {},
    abandoned: [],
    missed: { count: 0, last: null },
    lastReset: null,
    feeds: {},
    gates: {},
    finished: {},
    counters: {},
    removed: [],
    sticky: {},
    versions: {},
    sieves: {},
    inline: [],
    arrivals: 0,
    fates: [],
    busyUpstream: [],
    queue: [],
    active: [],
    dequeued: [],
    reruns: [],
    backfills: [],
    ledger: [],
    timetables: [],
    doneAhead: { ticks: [], keys: [], askedAt: 0 },
    starts: [],
    runtimes: [],
    ended: { success: 0, failed: 0, cancelled: 0, terminated: 0 },
    lastRun: null,
    unresolved: { runs: [], version: 0, posted: 0 },
    expectations: {},
    outbox: [],
    notifying: [],
    problems: noProblems(),
  };
}

/** Whether it is paused at the time of its own clock, which may lag behind the operator's requests. */
export function isPaused(state: DagState): boolean {
  return state.pause?.until === null;
}

/** Whether the operator's latest request was to pause. */
export function isPauseRequested(state: DagState): boolean {
  return state.switches.at(-1)?.paused ?? isPaused(state);
}

/** Whether its decisions depend on when events were published, and not only on their order. */
export function isTimed(spec: DagSpec): boolean {
  const { schedule, debounce, rateLimit, resetAt, settle, deadlines, expect, whilePaused } = spec;
  if (schedule || debounce || rateLimit || resetAt || settle || deadlines || expect || whilePaused === 'drop')
    return true;
  const { withMaxAge, withWaitAtMost } = inputIndexOf(spec);
  return withMaxAge.length + withWaitAtMost.length > 0;
}

export function noCounters(): DagState['counters'][string] {
  return { received: 0, consumed: 0, pending: 0, filtered: 0, expired: 0, discarded: 0, reasons: [] };
}

export function countersOf(state: DagState, input: string): DagState['counters'][string] {
  state.counters[input] ??= noCounters();
  return state.counters[input];
}

/** Counts ticks that give no run. `logical` is the logical date of the last. */
export function countMissed(state: DagState, logical: number, count = 1): void {
  const { missed, rules } = state;
  const last = follows(rules, 'periods') ? Math.max(missed.last ?? logical, logical) : logical;
  state.missed = { count: missed.count + count, last };
}
