import type {
  AssetDescription,
  AssetEvent,
  EventSource,
  Receipt,
  RejectedEvent,
  ReplayReport,
} from '../../client/index.js';
import { summariseChecks } from '../../core/assets/wording.js';
import { plural } from '../../core/base/words.js';
import { clip } from '../../model/base/errors.js';
import { sparseTable, time } from './text.js';

export function receiptLines({ id, seq, duplicate }: Receipt): string[] {
  if (duplicate) return [`Event ${id} is a duplicate: the log has it, and nothing was added.`];
  return [`Published an event with the id ${id}${seq === null ? '' : `, as seq ${seq}`}.`];
}

export function publishedLines({ events, duplicates }: { events: number; duplicates: number }): string[] {
  const note = duplicates > 0 ? `, and passed over ${plural(duplicates, 'duplicate')}` : '';
  return [`Published ${plural(events - duplicates, 'event')}${note}.`];
}

export function eventsLines(events: AssetEvent[], { withAsset = false } = {}): string[] {
  if (events.length === 0) return ['No events.'];
  const mixed = events.some(({ asset, aliases }) => aliases.length > 0 || asset !== events[0]?.asset);
  return sparseTable(events, {
    SEQ: ({ seq }) => seq,
    AT: ({ at }) => time(at),
    ID: ({ id }) => id,
    ASSET: ({ asset }) => (withAsset || mixed ? asset : null),
    PARTITION: ({ partition }) => partition,
    VERSION: ({ version }) => version,
    SOURCE: ({ source }) => sourceOf(source),
    CHECKS: summariseChecks,
    EXTRA: ({ extra }) => clip(JSON.stringify(extra), 200),
  });
}

export function rejectsLines(rejects: RejectedEvent[]): string[] {
  if (rejects.length === 0) return ['No rejected events.'];
  return rejects.flatMap(({ seq, at, error, preview }) => [`${seq}  ${time(at)}  ${error}`, `   ${preview}`]);
}

export function rejectHints({ kind, name, rejected }: AssetDescription): string[] {
  if (!rejected) return [];
  const named = kind === 'alias' ? `alias:${name}` : name;
  return [`${kind} ${name} keeps ${plural(rejected, 'rejected event')}. "tidegate rejects ${named}" lists them.`];
}

export function replayedRejectsLines({ replayed, failed, errors }: ReplayReport): string[] {
  return [
    `Replayed ${plural(replayed, 'rejected event')}.`,
    ...errors.map(({ seq, error }) => `  ${seq} failed again: ${error}`),
    ...(failed > errors.length ? [`  and ${failed - errors.length} more`] : []),
  ];
}

function sourceOf(source: EventSource | null): string | null {
  if (!source) return null;
  if (!('watcher' in source)) return `${source.dag}/${source.task}`;
  const { watcher, airflow } = source;
  return airflow?.dag === undefined ? `watcher ${watcher}` : `${airflow.dag}/${airflow.task} in Airflow`;
}
