import { clip } from '../base/errors.js';
import { type LogId, logTag } from '../base/ids.js';
import { splitEvery } from '../base/json.js';

/** Why one asset's events may not come from a source that works, or do not go to it. */
export interface AssetTrouble {
  log: LogId;
  kind: 'read' | 'send';
  message: string;
}

// Troubles travel in every heartbeat, so assets that have the same one share its text.

const MOST_MESSAGES = 40;
const TAG_LENGTH = logTag('').length;
const ONE_OF_MANY = 'it has a problem too, which is shown when those of other assets have been fixed.';

/** `tags` holds the `logTag` of each asset. */
export type PackedTrouble = Omit<AssetTrouble, 'log'> & { tags: string };

export function packTroubles(troubles: AssetTrouble[], describe: (message: string) => string): PackedTrouble[] {
  const packed = new Map<string, PackedTrouble>();
  for (const { log, kind, message } of troubles) {
    const shown = packed.has(kind + message) || packed.size < MOST_MESSAGES ? message : ONE_OF_MANY;
    const group = packed.get(kind + shown) ?? { kind, message: clip(describe(shown), 600), tags: '' };
    group.tags += logTag(log);
    packed.set(kind + shown, group);
  }
  return [...packed.values()];
}

export function unpackTroubles(packed: PackedTrouble[], logs: LogId[]): AssetTrouble[] {
  const byTag = new Map(packed.length > 0 ? logs.map((log) => [logTag(log), log]) : []);
  return packed.flatMap(({ kind, message, tags }) =>
    splitEvery(tags, TAG_LENGTH).flatMap((tag) => {
      const log = byTag.get(tag);
      return log === undefined ? [] : [{ log, kind, message }];
    }),
  );
}
