import type { Segment } from '../../model/activities.js';
import type { LogId } from '../../model/ids.js';
import type { Deployment } from '../../model/messages.js';
import type { InlineEntry, RunEnding, RunInfo, Span } from '../../model/run.js';
import type { DagSpec } from '../../model/spec.js';
import type { Counters, Problems } from '../../model/views.js';
import { noProblems } from '../problems.js';

/** How far a DAG has got in one log. */
export interface Feed {
  epoch: number;
  /** Events up to here are staged or have been received. */
  cursor: number;
  /** The newest seq that the log has announced. */
  head: number;
  /** No run starts before the cursor gets here. It trails the head, so that a busy log cannot hold runs for ever. */
  owed: number;
  /** Events that wait for the rest of their step. */
  staged: (Segment & { until: number })[];
  /** Set after a read has failed. */
  stalled?: { count: number; retryAt: number; error: string };
}

/** An input's pending events. */
export interface Pending {
  spans: Span[];
  count: number;
  newest: number;
}

export interface ActiveRun {
  id: string;
  /** Kept until Temporal confirms the start, so that a start is never dropped. */
  launch?: RunInfo;
}

/** All that a DAG remembers: plain JSON, which the functions of this folder update in place. */
export interface DagState {
  spec: DagSpec;
  revision: number;
  retired: boolean;
  /** The latest pause; `until` is null while it lasts. */
  pause: { since: number; until: number | null } | null;
  feeds: Record<LogId, Feed>;
  /** By input key. An input with no pending event has no entry. */
  pending: Record<string, Pending>;
  counters: Record<string, Omit<Counters, 'pending'>>;
  /** Copies of the newest few pending events. */
  inline: InlineEntry[];
  /** Since when the condition has held. */
  dueSince: number | null;
  /** Runs that are decided and wait for a slot, oldest first. */
  queue: RunInfo[];
  active: ActiveRun[];
  ended: Record<RunEnding, number>;
  lastRun: { id: string; state: RunEnding; at: number } | null;
  problems: Problems;
}

export function newDag({ revision, spec }: Deployment): DagState {
  return {
    spec,
    revision,
    retired: false,
    pause: null,
    feeds: {},
    pending: {},
    counters: {},
    inline: [],
    dueSince: null,
    queue: [],
    active: [],
    ended: { success: 0, failed: 0, cancelled: 0, terminated: 0 },
    lastRun: null,
    problems: noProblems(),
  };
}

export function isPaused(state: DagState): boolean {
  return state.pause?.until === null;
}

export function countersOf(state: DagState, key: string): Omit<Counters, 'pending'> {
  state.counters[key] ??= { received: 0, consumed: 0, filtered: 0, expired: 0, discarded: 0 };
  return state.counters[key];
}
