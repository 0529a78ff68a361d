import { type AirflowEvent, microsToIso } from '../../../airflow/client/events.js';
import type { LogId } from '../../../model/base/ids.js';
import { hash, isRecord } from '../../../model/base/json.js';
import { ONLY_FOR, type RawMessage, type WatchedLogs } from '../../../model/watchers/source.js';
import type { MirroredAsset } from './assets.js';

/** What a map is told of an Airflow event. `message.json()` is its extra. */
export interface AirflowFields {
  /** Its id in Airflow. */
  event: number;
  /** Its timestamp. */
  at: string;
  /** The asset's URI in Airflow. */
  uri: string | null;
  /** These are null unless a task made the event. `index` is the item of a mapped task. */
  dag: string | null;
  task: string | null;
  run: string | null;
  index: number | null;
}

/** The field of `extra` that marks an event which Tidegate has sent. */
export const MARK = 'tidegate';

/** Tells an event log from any other, also from that of the same URI in another namespace or cluster. */
export function logMark(log: LogId, epoch: number): string {
  return hash(`${log} ${epoch}`, 16);
}

/** A task in Airflow may copy the extra of the event that started it, and its own event is then no echo. */
export function markOf({ extra, source }: AirflowEvent): { log: string; seq: number } | undefined {
  const mark = source === null && isRecord(extra) ? extra[MARK] : undefined;
  if (!isRecord(mark) || typeof mark.log !== 'string' || typeof mark.seq !== 'number') return undefined;
  return { log: mark.log, seq: mark.seq };
}

/** One message for each asset that an event is for, unless that asset has sent it. */
export async function toMessages(
  events: AirflowEvent[],
  assetsOf: (event: AirflowEvent) => MirroredAsset[],
  logs: Pick<WatchedLogs, 'epochOf'>,
): Promise<RawMessage<AirflowFields>[]> {
  const marks = new Map<LogId, string>();
  const messages: RawMessage<AirflowFields>[] = [];
  for (const event of events) {
    const mark = markOf(event);
    for (const { log } of assetsOf(event)) {
      if (mark && !marks.has(log)) marks.set(log, logMark(log, (await logs.epochOf(log)) ?? 0));
      if (!mark || mark.log !== marks.get(log)) messages.push(toMessage(event, log));
    }
  }
  return messages;
}

function toMessage({ id, micros, uri, extra, source }: AirflowEvent, log: LogId): RawMessage<AirflowFields> {
  const { dag = null, task = null, run = null, index = null } = source ?? {};
  const at = microsToIso(micros);
  // The id alone would not do, since a restored database gives it out again.
  return { id: `${id}@${at}`, [ONLY_FOR]: log, body: JSON.stringify(extra), event: id, at, uri, dag, task, run, index };
}
