import type { AssetRef } from '../../../airflow/client/asset-refs.js';
import { airflowFailureOf } from '../../../airflow/client/errors.js';
import { createEvent, eventsSince } from '../../../airflow/client/events.js';
import { isHeldBack } from '../../../model/assets/checks.js';
import type { Entry } from '../../../model/assets/event.js';
import { invalid, messageOf, show } from '../../../model/base/errors.js';
import { type LogId, logTag } from '../../../model/base/ids.js';
import { isEqual, type JsonObject } from '../../../model/base/json.js';
import { backoff, HOUR, MINUTE, SECOND, SKEW } from '../../../model/base/time.js';
import type { Batch, LogPlace, LogStretch } from '../../../model/watchers/source.js';
import type { MirroredAsset } from './assets.js';
import type { AssetDirectory } from './directory.js';
import type { Link } from './link.js';
import { logMark, MARK, markOf } from './messages.js';

/**
 * How long it sends before it stores how far it has come. That is well within the time after which another worker takes
 * over from one that has lost Temporal, so the two do not send side by side.
 */
const TURN = 2 * SECOND;
/** Airflow may still be at work on a request that got no answer, so the search for its event waits this long. */
const AFTER_NO_ANSWER = 10 * SECOND;
/** Up to this many logs are asked at each poll. Of more, it is those that report a change, and this many in turn. */
const ASKED = 20;

type Stored = LogPlace & {
  /** Airflow's timestamp of the last event that was sent, in microseconds. */
  sentAt?: number;
  /** Set after a request with no answer. It is stored, because the same outage may well break the connection. */
  notBefore?: number;
};

interface Outbox {
  asset: MirroredAsset;
  place: Stored;
  /** Airflow has no event of it from after `place`. */
  isSure: boolean;
  hasMore: boolean;
  /** How many events its log last reported. */
  reported?: number;
  failure?: { count: number; retryAt: number; message: string };
}

export const sentKey = ({ log }: MirroredAsset): string => `sent:${logTag(log)}`;

/** Sends assets' own events to Airflow, each asset's in order. An asset that fails holds up no other. */
export class Sender {
  private readonly outboxes: Outbox[];
  private rota = 0;
  /** What to store at once, so that the beginning of a new asset does not move with later deploys. */
  readonly beginnings: JsonObject = {};

  constructor(assets: MirroredAsset[], stored: JsonObject, deployedAt: number) {
    this.outboxes = assets.map((asset) => {
      const known = stored[sentKey(asset)] as Stored | null | undefined;
      if (!known) this.beginnings[sentKey(asset)] = { since: deployedAt };
      return { asset, place: known ?? { since: deployedAt }, isSure: false, hasMore: false };
    });
  }

  get hasMore(): boolean {
    return this.outboxes.some(({ hasMore, failure }) => hasMore && !failure);
  }

  get troubles(): [LogId, string][] {
    return this.outboxes.flatMap(({ asset, failure }) => (failure ? [[asset.log, failure.message]] : []));
  }

  /** Gives each asset that may have new events one turn. */
  async *send(link: Link, directory: AssetDirectory): AsyncGenerator<Batch<never>> {
    for (const outbox of await this.due(link)) {
      const before = outbox.place;
      const stretch = await link.logs.after(outbox.asset.log, before);
      if (!stretch) continue;
      const { epoch, seq, expired } = stretch;
      outbox.place = { ...(before.sentAt !== undefined && { sentAt: before.sentAt }), epoch, seq };
      await takeTurn(link, directory, outbox, stretch);
      if (isEqual(before, outbox.place)) continue;
      const message = `events of ${show(outbox.asset.uri)} expired before they could be sent to Airflow.`;
      const began = Date.now();
      yield {
        messages: [],
        positions: { [sentKey(outbox.asset)]: outbox.place },
        ...(expired > 0 && { gaps: [{ count: expired, message }] }),
      };
      // Temporal was away, and another worker may have sent meanwhile.
      if (Date.now() - began > TURN) for (const each of this.outboxes) each.isSure = false;
    }
  }

  private async due({ logs }: Link): Promise<Outbox[]> {
    const { outboxes } = this;
    const counts = outboxes.length > ASKED ? await logs.counts() : undefined;
    const first = this.rota;
    this.rota = (first + ASKED) % Math.max(outboxes.length, 1);
    return outboxes.filter((outbox, index) => {
      if (Date.now() < (outbox.place.notBefore ?? 0)) return false;
      if (outbox.failure) return Date.now() >= outbox.failure.retryAt;
      const [before, now] = [
        outbox.reported ?? ('seq' in outbox.place ? outbox.place.seq : 0),
        counts?.[outbox.asset.log],
      ];
      outbox.reported = now;
      const isInTurn = (index - first + outboxes.length) % outboxes.length < ASKED;
      return isInTurn || outbox.hasMore || (now !== undefined && now !== before);
    });
  }
}

/** A released event is a new entry, which keeps the source of the first. */
function isToSend(entry: Entry): boolean {
  return !isHeldBack(entry) && !(entry.source && 'watcher' in entry.source && entry.source.airflow);
}

async function takeTurn(link: Link, directory: AssetDirectory, outbox: Outbox, stretch: LogStretch): Promise<void> {
  const { epoch, entries, head } = stretch;
  const log = logMark(outbox.asset.log, epoch);
  let { seq } = stretch;
  let [target, arrived, endsAt]: [AssetRef | undefined, number, number] = [undefined, 0, Number.POSITIVE_INFINITY];
  try {
    for (const entry of entries) {
      if (Date.now() > endsAt) break;
      if (isToSend(entry) && !target) {
        target = await directory.find(outbox.asset);
        if (!target) throw invalid(directory.troubles.get(outbox.asset.log) ?? 'Airflow no longer has the asset.');
        if (!outbox.isSure) arrived = await lastArrived(link, target, log, entry, outbox.place.sentAt);
        endsAt = Date.now() + TURN;
      }
      if (target && isToSend(entry) && entry.seq > arrived) {
        const { id, partition, version } = entry;
        const extra = { ...entry.extra, [MARK]: { log, seq: entry.seq, id, partition, version } };
        outbox.isSure = false;
        // The retries are short, so that nothing is sent long after the search that allowed it.
        const { micros } = await createEvent(link.airflow, target, extra, { ...link.calling, retryFor: TURN });
        outbox.isSure = true;
        outbox.place = { ...outbox.place, sentAt: micros };
      }
      seq = entry.seq;
    }
    outbox.failure = undefined;
  } catch (error) {
    link.calling.signal.throwIfAborted();
    const { status, mayHaveActed, retryAfter = 0 } = airflowFailureOf(error) ?? {};
    const count = (outbox.failure?.count ?? 0) + 1;
    if (mayHaveActed && status !== 200 && status !== 500) outbox.place.notBefore = Date.now() + AFTER_NO_ANSWER;
    const wait = Math.max(backoff(count, SECOND / 2, MINUTE), retryAfter);
    const message = `event ${seq + 1} has not been sent to Airflow, and later ones wait for it: ${messageOf(error)}`;
    outbox.failure = { count, retryAt: Date.now() + wait, message };
  }
  outbox.place = { ...outbox.place, epoch, seq };
  outbox.hasMore = seq < head;
}

/** The highest seq of this log that Airflow has, where that may be `entry` or later. They go in order, so it has all before. */
async function lastArrived(
  { airflow, calling }: Link,
  { id: asset }: AssetRef,
  log: string,
  entry: Entry,
  sentAt: number | undefined,
): Promise<number> {
  const search = async (since: number): Promise<{ seq: number; hasUnlisted: boolean }> => {
    const found = { seq: 0, hasUnlisted: false };
    for await (const rows of eventsSince(airflow, { ...calling, asset, since: Math.max(since, 0), patience: 0 })) {
      for (const row of rows) {
        const mark = row && markOf(row);
        if (mark?.log === log) found.seq = Math.max(found.seq, mark.seq);
        found.hasUnlisted ||= row === null;
      }
    }
    return found;
  };
  // Airflow's clock is known to compare with `sentAt`, and may be far from the one that dated the entry.
  const { seq, hasUnlisted } = await search(
    sentAt === undefined ? (entry.at - 24 * HOUR) * 1000 : sentAt - SKEW * 1000,
  );
  if (hasUnlisted && (await search(sentAt === undefined ? (entry.at - SKEW) * 1000 : sentAt + 1)).hasUnlisted)
    throw invalid(
      'Airflow may have it already, among events that it cannot list while a run that they started has no start date. Let that run start, or delete it.',
    );
  return seq;
}
