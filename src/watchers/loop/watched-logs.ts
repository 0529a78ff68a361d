import { LogReader } from '../../client/assets/log-reader.js';
import { readSummaries } from '../../client/dags/overview.js';
import type { Entry } from '../../model/assets/event.js';
import { invalid, show } from '../../model/base/errors.js';
import type { LogId } from '../../model/base/ids.js';
import type { AssetGlance } from '../../model/engine/views.js';
import type { LogPlace, WatchedLogs } from '../../model/watchers/source.js';
import { throughOutages } from '../../temporal/connection.js';
import type { WatchHost } from './intake.js';

const MOST_ENTRIES = 100;

/** Lets a source read the logs of its own assets. It waits out any outage of Temporal. */
export function watchedLogs({
  temporal,
  config,
  signal,
}: Pick<WatchHost, 'temporal' | 'config' | 'signal'>): WatchedLogs {
  const own = new Set(config.logs);
  const readerOf = (log: LogId): LogReader => {
    if (!own.has(log)) throw invalid(`${show(log)} does not watch this source.`);
    return new LogReader(temporal, log, signal);
  };
  return {
    epochOf: async (log) => (await readerOf(log).tail())?.epoch ?? null,
    async after(log, place) {
      const reader = readerOf(log);
      const tail = await reader.tail();
      if (!tail) return null;
      const { epoch, head } = tail;
      const from = await seqOf(reader, place, epoch, head);
      const entries: Entry[] = [];
      for await (const entry of reader.read({ epoch, from: from + 1, to: head })) {
        // A stretch has no hole. The next one reports it.
        if (entries.length > 0 && entry.seq !== (entries.at(-1) as Entry).seq + 1) break;
        if (entries.push(entry) === MOST_ENTRIES) break;
      }
      const seq = entries[0] ? entries[0].seq - 1 : head;
      return { epoch, head, seq, expired: seq - from, entries };
    },
    async counts() {
      const summaries = await throughOutages(signal, () => readSummaries(temporal));
      const countOf = (log: LogId): number | undefined =>
        (summaries.get(log)?.glance as AssetGlance | undefined)?.events;
      return Object.fromEntries(config.logs.flatMap((log) => (countOf(log) ? [[log, countOf(log) as number]] : [])));
    },
  };
}

/** A log that was lost and begun again is read from its start. */
async function seqOf(reader: LogReader, place: LogPlace, epoch: number, head: number): Promise<number> {
  if ('seq' in place) return place.epoch === epoch ? Math.min(place.seq, head) : 0;
  if (head > 0) for await (const { seq } of reader.between(place.since, Infinity)) return Math.min(seq - 1, head);
  return head;
}
