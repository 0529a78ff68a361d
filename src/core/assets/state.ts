import type { Entry } from '../../model/assets/event.js';
import type { AssetDescription } from '../../model/assets/views.js';
import { dagWorkflowId, isAlias } from '../../model/base/ids.js';
import type { JsonObject } from '../../model/base/json.js';
import { follows, RULES } from '../../model/base/rules.js';
import { DAY, isoOrNull } from '../../model/base/time.js';
import type { Problems } from '../../model/base/views.js';
import { type LogSpec, labelOf } from '../../model/dags/spec.js';
import type { LateEvents, LogConfig, Position } from '../../model/engine/messages.js';
import type { EventRequest, StateWrite } from '../../model/runs/waiting.js';
import { noProblems } from '../base/problems.js';
import { type Range, sizeOfRanges } from '../base/ranges.js';
import { afterWrite } from '../base/state-values.js';
import { describeFreshness } from './alerts/describe.js';
import { type AlertingLog, configureAlerts } from './alerts/state.js';
import { describeHealth, type Health, newHealth, reportHealth } from './health.js';
import { nothingSeen, type SeenIds, seenSince } from './seen-ids.js';

const MAX_FORMER = 1000;
const KEPT_WRITES = 100;
const FORMER_STATE_BYTES = 16 * 1024;
/** A day longer than a retired DAG keeps its state. */
const CURSOR_KEPT_FOR = 31 * DAY;

export interface Subscriber {
  dag: string;
  /** The DAG has been told of every event up to this seq. */
  cursor: number;
  failing?: { count: number; retryAt: number; error: string };
  /** It is owed a report of the log's health, even if there is no new event. */
  uninformed?: true;
}

/** A DAG that no longer subscribes. A retired one keeps its cursor (`place`) for a time, in case it comes back. */
interface FormerSubscriber {
  dag: string;
  place?: { cursor: number; until: number };
}

export interface Listener extends Omit<EventRequest, 'epoch' | 'after'> {
  /** Its globs match a name in either Unicode form. */
  anyForm?: true;

  /** The event that it has been waiting for. */
  seq?: number;
}

/** A log's rejected events. They are numbered and go to pages as its events do, so its state stays bounded. */
export interface RejectsState {
  head: number;
  tail: Entry[];
  sizes: number[];
  tailBytes: number;
  /** Those that have been replayed or discarded. */
  dismissed: Range[];
}

export interface LogState extends Pick<AlertingLog, 'alerts' | 'newestGood'> {
  spec: LogSpec;
  revision: number;
  /** Changes only when a log starts again from seq 1, so that an old position is never mistaken for a new one. */
  epoch: number;
  head: number;
  /** The newest `at` of any event, and of any sealed one. */
  newest: number;
  newestSealed: number;
  /** The `keys` of the sealed events' horizon. */
  sealedKeys?: number;
  late?: LateEvents;
  /** The events that no page holds yet, and the size of each. */
  tail: Entry[];
  sizes: number[];
  tailBytes: number;
  /** The seq of the last event that belongs to a step. */
  lastStep: number;
  /** The ids of the newest small publishes that were sent as updates. */
  offers?: string[];
  seen: SeenIds;
  /** Set while the overview may have a summary which says that it is untroubled. */
  reportedUntroubled?: true;
  duplicates: number;
  /** By the DAG's workflow id. */
  subscribers: Record<string, Subscriber>;
  /** The last DAGs to have left. One that is retired, or has a run under way, may still need pages. */
  former?: FormerSubscriber[];
  /** Tasks that wait for an event. */
  listeners: Listener[];
  /** The asset's own state, and the ids of the last few writes to it. */
  values: JsonObject;
  writes: string[];
  problems: Problems;
  rejects?: RejectsState;
  health?: Health;
}

export function newLog(config: LogConfig, now: number): LogState {
  const state: LogState = {
    spec: config.spec,
    revision: config.revision,
    epoch: now,
    head: 0,
    newest: 0,
    newestSealed: 0,
    tail: [],
    sizes: [],
    tailBytes: 0,
    lastStep: 0,
    seen: nothingSeen(),
    duplicates: 0,
    subscribers: {},
    listeners: [],
    values: {},
    writes: [],
    problems: noProblems(),
  };
  configureLog(state, config, now);
  return state;
}

/**
 * A new subscriber starts at the head, so a DAG sees the events published after its first deploy. A DAG that comes back
 * from retirement, or has been renamed, continues from its earlier cursor.
 */
export function configureLog(state: LogState, config: LogConfig, now: number): void {
  const { revision, spec, subscribers, retiring = [], renamed = [] } = config;
  if (revision < state.revision) return;
  const known = state.subscribers;
  const earlierIds = new Map(renamed);
  const cursorOf = (dag: string | undefined): number | undefined => {
    if (dag === undefined) return undefined;
    const place = state.former?.find((each) => each.dag === dag)?.place;
    return known[dagWorkflowId(dag)]?.cursor ?? (place && place.until > now ? place.cursor : undefined);
  };
  state.revision = revision;
  state.spec = spec;
  configureAlerts(state, now);
  const gainsChecks = spec.checks !== undefined && !state.health;
  if (gainsChecks) state.health = newHealth();
  state.subscribers = {};
  for (const dag of subscribers) {
    const subscriber = known[dagWorkflowId(dag)] ?? {
      dag,
      cursor: cursorOf(earlierIds.get(dag)) ?? cursorOf(dag) ?? state.head,
    };
    // A deploy may just have re-created the DAG, so try it at once.
    if (subscriber.failing) subscriber.failing.retryAt = 0;
    if (state.health && (gainsChecks || state.health.count > 0 || !known[dagWorkflowId(dag)]))
      subscriber.uninformed = true;
    state.subscribers[dagWorkflowId(dag)] = subscriber;
  }
  const dropped = Object.values(known).map(
    ({ dag, cursor }): FormerSubscriber => ({
      dag,
      ...(retiring.includes(dag) && { place: { cursor, until: now + CURSOR_KEPT_FOR } }),
    }),
  );
  const handedOver = new Set(subscribers.map((dag) => earlierIds.get(dag)));
  state.former = [...(state.former ?? []), ...dropped]
    .filter(({ dag }) => !state.subscribers[dagWorkflowId(dag)])
    .map((each) => (handedOver.has(each.dag) ? { dag: each.dag } : each))
    .slice(-MAX_FORMER);
}

export function lastSealedSeq(state: LogState): number {
  return state.head - state.tail.length;
}

export function positionFor(state: LogState, dag: string): Omit<Position, 'unread'> {
  const { spec, epoch, head, subscribers, health } = state;
  const told = subscribers[dagWorkflowId(dag)]?.cursor ?? null;
  return {
    log: spec.log,
    epoch,
    head,
    told,
    ...(health && { health: reportHealth(health, Number.POSITIVE_INFINITY) }),
  };
}

export function describeLog(state: LogState): AssetDescription {
  return {
    kind: isAlias(state.spec.log) ? 'alias' : 'asset',
    uri: state.spec.uri,
    name: labelOf(state.spec),
    description: state.spec.description ?? null,
    owner: state.spec.owner ?? null,
    tags: state.spec.tags ?? [],
    upstream: state.spec.upstream ?? [],
    meta: state.spec.meta ?? {},
    events: state.head,
    lastAt: isoOrNull(state.head > 0 ? state.newest : null),
    duplicates: state.duplicates,
    dedupeSince: isoOrNull(seenSince(state.seen)),
    consumers: Object.values(state.subscribers).map(({ dag, cursor, failing }) => ({
      dag,
      behind: state.head - cursor,
      error: failing?.error ?? null,
    })),
    ...describeFreshness(state),
    problems: state.problems,
    rejected: state.rejects ? state.rejects.head - sizeOfRanges(state.rejects.dismissed) : 0,
    ...(state.health && describeHealth(state.health)),
  };
}

/** Whether the write took effect. A retry of one that did says so again, although its expectation no longer holds. */
export function writeValue(state: LogState, write: StateWrite, rules: number = RULES): boolean {
  if (state.writes.includes(write.id)) return true;
  const values = afterWrite(state.values, write, follows(rules, 'largerState') ? undefined : FORMER_STATE_BYTES);
  if (!values) return false;
  state.values = values;
  state.writes = [...state.writes, write.id].slice(-KEPT_WRITES);
  return true;
}
