import type { Link } from '../client/link.js';
import { LogReader } from '../client/log-reader.js';
import type { Alias, AnyAsset } from '../define/asset.js';
import type { Events, History, TriggeringEvents } from '../define/context.js';
import { show, TidegateError } from '../model/errors.js';
import { type AssetEvent, type Entry, toEvent } from '../model/event.js';
import { isRecord } from '../model/json.js';
import { wholeNumber } from '../model/parse.js';
import type { RunInfo, Span } from '../model/run.js';
import { toInstant } from '../model/time.js';

type Source = AnyAsset | Alias;

/** `extra` is stored as it was published. The schema's defaults and transforms are applied as a task reads it. */
function present(entry: Entry, source: Source): AssetEvent {
  const event = toEvent(entry, source.uri);
  const parsed = 'schema' in source ? source.schema?.safeParse(event.extra) : undefined;
  if (!parsed?.success) return event;
  return {
    ...event,
    extra: (isRecord(parsed.data) ? { ...event.extra, ...parsed.data } : parsed.data) as AssetEvent['extra'],
  };
}

function events(source: Source, read: () => AsyncIterable<Entry>): Events {
  return {
    async *[Symbol.asyncIterator]() {
      for await (const entry of read()) yield present(entry, source);
    },
    async toArray() {
      const all: AssetEvent[] = [];
      for await (const entry of read()) all.push(present(entry, source));
      return all;
    },
  };
}

function lastOf(source: Source, read: (count: number) => AsyncIterable<Entry>): History['last'] {
  return (async (count?: number) => {
    const wanted = count === undefined ? 1 : wholeNumber(count, 'the count of last()', 0, Number.MAX_SAFE_INTEGER);
    const found = await events(source, () => read(wanted)).toArray();
    return count === undefined ? found[0] : found;
  }) as History['last'];
}

export function history(link: Link, source: Source): History {
  const reader = new LogReader(link, source.spec.log);
  return {
    ...events(source, () => reader.last(Number.POSITIVE_INFINITY)),
    last: lastOf(source, (count) => reader.last(count)),
    between(from, to) {
      const range = [
        toInstant(from, 'from'),
        to === undefined ? Number.POSITIVE_INFINITY : toInstant(to, 'to'),
      ] as const;
      return events(source, () => reader.between(...range));
    },
  };
}

export function triggering(link: Link, run: RunInfo, source: Source): TriggeringEvents {
  const { log } = source.spec;
  const { count = 0, spans = [] } = run.taken.find((input) => input.log === log) ?? {};

  async function* read(wanted: Span[]): AsyncGenerator<Entry> {
    for (const span of wanted) {
      const size = span.to - span.from + 1;
      const inline = run.inline
        .filter((each) => each.log === log && each.epoch === span.epoch)
        .map(({ entry }) => entry)
        .filter(({ seq }) => seq >= span.from && seq <= span.to);
      let found = 0;
      for await (const entry of inline.length === size ? inline : new LogReader(link, log).read(span)) {
        found++;
        yield entry;
      }
      if (found < size) {
        throw new TidegateError(
          'not-found',
          `${size - found} events of ${show(source.uri)} between seq ${span.from} and ${span.to} no longer exist. Raise the asset's keep.`,
        );
      }
    }
  }

  return { count, ...events(source, () => read(spans)), last: lastOf(source, (wanted) => read(newest(spans, wanted))) };
}

function newest(spans: Span[], count: number): Span[] {
  const kept: Span[] = [];
  let left = count;
  for (const span of spans.toReversed()) {
    if (left <= 0) break;
    kept.unshift({ ...span, from: Math.max(span.from, span.to - left + 1) });
    left -= span.to - span.from + 1;
  }
  return kept;
}
