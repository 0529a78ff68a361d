import { normaliseUri } from '../../../model/assets/uri.js';
import type { LogId } from '../../../model/base/ids.js';
import type { WatchedAsset } from '../../../model/watchers/source.js';

/** What one asset's `airflow()` asks for. Times are in milliseconds. */
export interface AssetChoices {
  send?: true;
  since?: number;
  /** `since`, where it is a duration. */
  back?: number;
  uri?: string;
  interval?: number;
}

/** `uri` is what Airflow calls it. */
export interface MirroredAsset extends AssetChoices {
  log: LogId;
  uri: string;
}

export function toMirrored({ log, uri, choices }: WatchedAsset): MirroredAsset {
  return { log, uri, ...(choices as AssetChoices) };
}

/** Airflow's providers rename these schemes, and fill in these ports. */
const SCHEMES: Record<string, string> = { postgresql: 'postgres', mariadb: 'mysql' };
const PORTS: Record<string, number> = { postgres: 5432, mysql: 3306, trino: 8080 };

/** One spelling for the URIs that are one asset to Airflow or to Tidegate. */
export function matchKey(uri: string): string {
  let text: string;
  try {
    text = normaliseUri(uri);
  } catch {
    return uri;
  }
  const [, given, host = '', path, query = ''] = /^([a-z][a-z0-9+.-]*):\/\/([^/?]*)([^?]*)\??(.*)$/s.exec(text) ?? [];
  if (given === undefined || given.startsWith('x-')) return text;
  const scheme = SCHEMES[given] ?? given;
  const port = PORTS[scheme] !== undefined && !/:\d+$/.test(host) ? `:${PORTS[scheme]}` : '';
  // Airflow drops a parameter that has no value.
  const parameters = query.split('&').filter((pair) => /=./.test(pair));
  return `${scheme}://${host}${port}${path}?${parameters.join('&')}`;
}

type Named = { uri: string | null; name: string | null };

/** Finds the assets here that an asset of Airflow's stands for: by its URI, or by its name. */
export class AssetMatcher {
  private readonly byKey = new Map<string, MirroredAsset[]>();

  constructor(assets: MirroredAsset[]) {
    for (const asset of assets) {
      const key = matchKey(asset.uri);
      this.byKey.set(key, [...(this.byKey.get(key) ?? []), asset]);
    }
  }

  of({ uri, name }: Named): MirroredAsset[] {
    const keys = new Set([uri, name].flatMap((each) => (each ? matchKey(each) : [])));
    return [...keys].flatMap((key) => this.byKey.get(key) ?? []);
  }
}
