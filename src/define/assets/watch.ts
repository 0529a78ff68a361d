import { isDeepStrictEqual } from 'node:util';
import { invalid, show } from '../../model/base/errors.js';
import type { LogId } from '../../model/base/ids.js';
import { LIMITS } from '../../model/base/limits.js';
import { WATCH, type Watcher } from '../../model/watchers/source.js';
import type { WatcherSpec } from '../../model/watchers/watcher.js';
import type { AnyAsset } from './asset.js';

/** Gathers the assets that watch each source, so that they share one consumer. */
export function declareWatches(watchers: Map<string, Watcher>, asset: AnyAsset): void {
  for (const { source, ...part } of asset.watches.map((watch) => watch[WATCH])) {
    const watcher = watchers.get(source.name) ?? { source, targets: new Map() };
    const known = watcher.source;
    const same =
      known === source || (known.settings !== undefined && isDeepStrictEqual(known.settings, source.settings));
    if (!same || known.queue !== source.queue) {
      throw invalid(
        `asset ${show(asset.name)}: two different sources are named ${show(source.name)}. Declare the source once and share it, or give one a "name".`,
      );
    }
    const earlier = watcher.targets.get(asset.spec.log);
    // Two declarations of an asset may each make the same watch.
    const isRepeat = part.choices && earlier?.map === part.map && isDeepStrictEqual(earlier.choices, part.choices);
    if (earlier && !isRepeat) {
      const remedy = part.choices ? 'with all of its options' : 'with a map that returns a list of events';
      throw invalid(`asset ${show(asset.name)} watches ${show(source.name)} twice. Watch it once, ${remedy}.`);
    }
    const ref = { log: asset.spec.log, uri: asset.uri };
    watcher.targets.set(asset.spec.log, { ref, schema: asset.schema ?? earlier?.schema, ...part });
    watchers.set(source.name, watcher);
  }
  if (watchers.size > LIMITS.watchers)
    throw invalid(`it watches more than ${LIMITS.watchers} sources, the limit. Split the project.`);
}

export function watcherSpecs(watchers: Map<string, Watcher>): WatcherSpec[] {
  return [...watchers.values()].map(({ source: { name, queue }, targets }) => {
    const logs: LogId[] = [...targets.keys()].sort();
    const sends = logs.filter((log) => targets.get(log)?.sends);
    return { name, logs, ...(queue !== undefined && { queue }), ...(sends.length > 0 && { sends }) };
  });
}
