import { PAGE_SIZE } from '../../../airflow/client/airflow.js';
import { type AirflowEvent, type EventRow, eventPage, eventsSince } from '../../../airflow/client/events.js';
import { LIMITS } from '../../../model/base/limits.js';
import { backoff, HOUR, MINUTE, SECOND } from '../../../model/base/time.js';
import type { SourceGap } from '../../../model/watchers/source.js';
import type { Link } from './link.js';
import { emptyPosition, forgetIds, isUnread, markRead, type Position } from './position.js';

/** How long to wait for an event that Airflow cannot list yet, before later ones go ahead of it. */
export const PATIENCE = 10 * SECOND;
/** How far a search goes back after a clean-up, which hides whether anything has committed late. */
const AFTER_CLEAN_UP = 1000;
/** A clean-up of exactly as many events as have committed late leaves the count right, so it also searches this often. */
const SEARCH_EVERY = 10 * MINUTE;

export interface Found {
  events: AirflowEvent[];
  gaps?: SourceGap[];
}

/** The position of a mirror that has read all that Airflow has now. */
export async function presentPosition({ airflow, calling }: Link): Promise<Position> {
  const hasty = { ...calling, patience: 0 };
  const { rows, total } = await eventPage(airflow, { ...hasty, offset: 0, limit: PAGE_SIZE, newestFirst: true });
  const times = rows.flatMap((row) => row?.micros ?? []);
  if (total === 0) return emptyPosition(0);
  const position = emptyPosition(rows.length >= total ? 0 : Math.min(...times, Date.now() * 1000));
  for await (const page of eventsSince(airflow, { ...hasty, since: position.settled, until: Math.max(...times) }))
    for (const event of page) if (event) markRead(position, event);
  return { ...position, count: total, isGuess: true };
}

/**
 * Follows all of Airflow's events. It reads those with newer timestamps, and then compares its count with Airflow's. If
 * Airflow has more, one has committed late, and it searches back for that.
 */
export class Follower {
  /** While Airflow counts events that it cannot list: how many, and when to search for them again. */
  unlisted?: { count: number; searches: number; next: number };
  private searchAt = Date.now() + SEARCH_EVERY;

  constructor(
    private readonly link: Link,
    /** It is updated in place, before each `Found` is given. */
    readonly position: Position,
  ) {}

  async *poll(): AsyncGenerator<Found> {
    const { position } = this;
    const { event: head, total } = await this.fromNewest(0);
    // An empty list proves nothing. If the events are really gone, the next one will show it.
    if (total === 0) return;
    const isSame = head?.micros === position.newest && !isUnread(position, head);
    const isAccountedFor = total === position.count + (this.unlisted?.count ?? 0);
    if (head ? !isSame : !isAccountedFor) yield* this.readNewer(head?.micros);
    if (Date.now() >= this.searchAt) {
      this.searchAt = Date.now() + SEARCH_EVERY;
      yield* this.searchBack(total, AFTER_CLEAN_UP, () => false);
    }
    if (total > position.count) return yield* this.findLate(total, !head || isUnread(position, head));
    this.unlisted = undefined;
    if (total === position.count && !position.isGuess) return;
    // Airflow counts and lists in two statements, so the count may have been too early for what was read.
    const { total: recounted } = await this.fromNewest(0);
    if (recounted === position.count) delete position.isGuess;
    else if (recounted < position.count) {
      yield* this.searchBack(total, AFTER_CLEAN_UP, () => false);
      Object.assign(position, { count: total, isGuess: true });
    }
  }

  private async fromNewest(offset: number): Promise<{ event: EventRow | undefined; total: number }> {
    const { airflow, calling } = this.link;
    const { rows, total } = await eventPage(airflow, { ...calling, offset, limit: 1, newestFirst: true, patience: 0 });
    return { event: rows[0], total };
  }

  private take(rows: EventRow[]): AirflowEvent[] {
    return rows.filter((event): event is AirflowEvent => {
      if (!event || !isUnread(this.position, event)) return false;
      markRead(this.position, event);
      return true;
    });
  }

  /** It begins with the newest event that it has read, to learn whether Airflow still has that. */
  private async *readNewer(until: number | undefined): AsyncGenerator<Found> {
    const { link, position } = this;
    const { airflow, calling } = link;
    const since = position.newest;
    let isFirst = true;
    for await (const rows of eventsSince(airflow, { ...calling, since, until, patience: PATIENCE })) {
      const [first] = rows;
      let message: string | undefined;
      if (isFirst && first && first.micros > since) {
        const oldest = await eventPage(airflow, { ...calling, offset: 0, limit: 1, patience: 0 });
        message = forgetIds(position, first, oldest.rows[0]?.id === first.id);
      }
      isFirst = false;
      const events = this.take(rows);
      if (events.length > 0) yield { events, ...(message && { gaps: [{ message }] }) };
    }
  }

  /** A search ends at the newest event that was read, so it cannot tell whether a newer one explains the count. */
  private async *findLate(total: number, isNewestUnlisted: boolean): AsyncGenerator<Found> {
    const { position, unlisted } = this;
    if (unlisted?.count === total - position.count && Date.now() < unlisted.next) return;
    const hasUnlisted = yield* this.searchBack(total, LIMITS.airflowLookBack, () => position.count >= total);
    const count = total - position.count;
    const searches = (unlisted?.count === count ? unlisted.searches : 0) + 1;
    this.unlisted = undefined;
    if (count <= 0) return;
    if (hasUnlisted || isNewestUnlisted) {
      this.unlisted = { count, searches, next: Date.now() + backoff(searches, SECOND, HOUR) };
      return;
    }
    const wasGuess = position.isGuess;
    Object.assign(position, { count: total, isGuess: true });
    if (wasGuess) return;
    const message = `Airflow has gained events, ${count} in all, that are not among its newest ${LIMITS.airflowLookBack} or are older than the mirror. They may be those of any asset. To fetch them, give the asset's airflow() an earlier "since".`;
    yield { events: [], gaps: [{ message }] };
  }

  /** Reads ever more of the newest events again. It says whether it met any that Airflow cannot list. */
  private async *searchBack(total: number, most: number, isDone: () => boolean): AsyncGenerator<Found, boolean> {
    const { link, position } = this;
    let hasUnlisted = false;
    let depth = 10;
    // Those that are missing come in their order if one read finds them all.
    while (depth < most && depth < 2 * (total - position.count)) depth *= 10;
    for (; depth <= most && !isDone(); depth *= 10) {
      const from = depth >= total ? 0 : (await this.fromNewest(depth - 1)).event?.micros;
      if (from === undefined) continue;
      const range = { since: Math.max(from, position.settled), until: position.newest };
      for await (const rows of eventsSince(link.airflow, { ...link.calling, ...range, patience: 0 })) {
        hasUnlisted ||= rows.includes(null);
        const events = this.take(rows);
        if (events.length > 0) yield { events };
      }
      if (from <= position.settled) break;
    }
    return hasUnlisted;
  }
}
