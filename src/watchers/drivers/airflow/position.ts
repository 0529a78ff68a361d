import type { AirflowEvent } from '../../../airflow/client/events.js';

// Airflow gives an event its timestamp and its id before the transaction commits, so neither follows the order in which
// events appear. A position therefore says which ids have been read, and how many events Airflow should have.

type Stamped = Pick<AirflowEvent, 'id' | 'micros'>;

/** With ids of 15 digits, this many ranges still fit a cursor. */
const MOST_RANGES = 400;

export type Position = {
  /** The newest timestamp that has been read, in microseconds. */
  newest: number;
  /** Events stamped before this count as read. */
  settled: number;
  /** The ids of the others that have been read, as ranges in order. */
  ids: [from: number, to: number][];
  /** How many events Airflow has, if all of them have been read. */
  count: number;
  /** Set until Airflow has confirmed a count that was taken over from it, while events may have been arriving. */
  isGuess?: true;
};

export function emptyPosition(settled: number): Position {
  return { newest: settled, settled, ids: [], count: 0 };
}

export function isUnread({ newest, settled, ids }: Position, { id, micros }: Stamped): boolean {
  // A restored database gives out ids again, but only with later timestamps.
  if (micros > newest) return true;
  return micros >= settled && !ids.some(([from, to]) => from <= id && id <= to);
}

export function markRead(position: Position, { id, micros }: Stamped): void {
  position.count++;
  position.newest = Math.max(position.newest, micros);
  const { ids } = position;
  const index = ids.findLastIndex(([from]) => from <= id);
  const [before, after] = [ids[index], ids[index + 1]];
  if (before && id <= before[1]) return;
  if (before?.[1] === id - 1 && after?.[0] === id + 1) ids.splice(index, 2, [before[0], after[1]]);
  else if (before?.[1] === id - 1) before[1] = id;
  else if (after?.[0] === id + 1) after[0] = id;
  else ids.splice(index + 1, 0, [id, id]);
  // The oldest hole is the likeliest to be a transaction that was rolled back.
  const [oldest, next] = ids;
  if (ids.length > MOST_RANGES && oldest && next) ids.splice(0, 2, [oldest[0], next[1]]);
}

/**
 * For when the newest event that was read is gone, so that the ids may now be those of other events. `next` is the first
 * event after it. This says what may have been lost.
 */
export function forgetIds(position: Position, next: Stamped, isOldest: boolean): string | undefined {
  const top = position.ids.at(-1)?.[1];
  if (top === undefined) return undefined;
  [position.settled, position.ids, position.isGuess] = [position.newest, [], true];
  if (next.id <= top)
    return 'Airflow gives out event ids again, so its database has been restored or replaced. Events that it had not yet listed before that are lost.';
  if (isOldest && next.id > top + 1)
    return `Airflow no longer has the events between ${top} and ${next.id}, which were not yet read. Its database may have been cleaned.`;
  return undefined;
}
