import { normaliseName, normaliseUri } from '../../model/assets/uri.js';
import { invalid, show } from '../../model/base/errors.js';
import { type JsonObject, toJson } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { withoutPassword } from '../../model/base/password.js';
import type { AirflowAsset } from '../client/definitions.js';
import { differs, type Note, unlessRefused } from './notes.js';

export interface ImportedAsset {
  /** As Tidegate spells it. */
  uri: string;
  name?: string;
  meta?: JsonObject;
  /** The ids in Airflow of the assets that it stands for. Nearly always there is one. */
  airflowIds: number[];
  notes: Note[];
}

/** Airflow's assets, as Tidegate will know them. */
export interface AssetIndex {
  byUri: Map<string, ImportedAsset>;
  /** From a name in Airflow to the URI in Airflow. */
  uriOfName: Map<string, string>;
  /** From a DAG's id in Airflow to the URIs of its outlets. */
  outlets: Map<string, string[]>;
  /** From an alias's name in Airflow to the URIs that have had an event through it. */
  aliased: Map<string, string[]>;
  /** About the assets that are left out. */
  notes: Note[];
}

export function indexAssets(assets: AirflowAsset[]): AssetIndex {
  const index: AssetIndex = {
    byUri: new Map(),
    uriOfName: new Map(),
    outlets: new Map(),
    aliased: new Map(),
    notes: [],
  };
  const firsts = new Map<ImportedAsset, AirflowAsset>();
  for (const asset of assets.toSorted((a, b) => a.id - b.id)) {
    index.uriOfName.set(asset.name, asset.uri);
    const uri = unlessRefused(index.notes, 'An asset is left out', () => normaliseUri(asset.uri));
    if (uri === undefined) continue;
    const imported = index.byUri.get(uri) ?? { uri, airflowIds: [], notes: [] };
    index.byUri.set(uri, imported);
    if (!imported.airflowIds.includes(asset.id) && imported.airflowIds.push(asset.id) === 2)
      imported.notes.push(
        differs('Several assets of Airflow have this URI as Tidegate spells it, so here they are one.'),
      );
    if (!firsts.has(imported)) firsts.set(imported, asset);
    for (const dag of asset.producers) append(index.outlets, dag, uri);
    for (const alias of asset.aliases) append(index.aliased, alias, uri);
  }
  const taken = new Set(index.byUri.keys());
  for (const [imported, asset] of firsts) {
    imported.name = unlessRefused(imported.notes, 'Its name is left out', () => nameOf(asset, imported.uri, taken));
    imported.meta = unlessRefused(imported.notes, 'Its extra is left out', () => metaOf(asset));
  }
  return index;
}

function append(lists: Map<string, string[]>, key: string, value: string): void {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key)?.push(value);
}

function nameOf(asset: AirflowAsset, uri: string, taken: Set<string>): string | undefined {
  const name = normaliseName(asset.name, 'the name');
  // An asset that was given no name has its URI as its author wrote it.
  if (asset.name === asset.uri || name === uri || unlessRefused([], '', () => normaliseUri(name)) === uri)
    return undefined;
  if (taken.has(name)) throw invalid(`${show(name)} also names another asset.`);
  taken.add(name);
  return name;
}

function metaOf({ extra, group }: AirflowAsset): JsonObject | undefined {
  const meta = { ...(group && !['asset', 'dataset'].includes(group) && { group }), ...extra };
  if (hasSecret(meta)) throw invalid('it holds a password, or a value that Airflow has masked.');
  return Object.keys(meta).length === 0 ? undefined : (toJson(meta, 'it', LIMITS.metaBytes) as JsonObject);
}

/** Whether a value holds a URI with a password, or what Airflow puts in place of a secret. */
export function hasSecret(value: unknown): boolean {
  if (typeof value === 'string') return value === '***' || withoutPassword(value) !== value;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasSecret);
}
