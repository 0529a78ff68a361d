import { type ImportedAsset, indexAssets } from './assets.js';
import { leavesIn } from './condition.js';
import { describeDag, type ImportedDag } from './describe.js';
import { distinct, type Inventory } from './inventory.js';
import { withoutLoops } from './loops.js';
import { differs, type Note } from './notes.js';

/** An Airflow in Tidegate's terms. */
export interface Translation {
  dags: ImportedDag[];
  /** In the order of their URIs. If only some DAGs were chosen, those that they use. */
  assets: ImportedAsset[];
  aliases: string[];
  /** About the assets that are left out. */
  notes: Note[];
}

/** Airflow's API does not list an asset's watchers, and Airflow 2 has none. */
const UNPRODUCED =
  'It has an input that no DAG updates. If an AssetWatcher does, give the asset a watcher here when you move this DAG: Airflow stops its own once no unpaused DAG is scheduled on the asset.';

export function translate(inventory: Inventory, assumedZone?: string): Translation {
  const index = indexAssets(inventory.assets);
  const context = { assets: index, ids: new Set(inventory.ids), assumedZone };
  const produced = new Set([...index.outlets.values(), ...index.aliased.values()].flat());
  const described = inventory.dags.map((dag) => describeDag(dag, context));
  for (const { on, notes } of inventory.version.startsWith('2.') ? [] : described) {
    if (leavesIn(on).some((leaf) => leaf.kind === 'asset' && !produced.has(leaf.uri))) notes.push(differs(UNPRODUCED));
  }
  const leaves = described.flatMap(({ on }) => leavesIn(on));
  const uris = distinct([
    ...(inventory.whole ? index.byUri.keys() : []),
    ...described.flatMap(({ outlets }) => outlets),
    ...leaves.flatMap((leaf) => (leaf.kind === 'asset' ? leaf.uri : [])),
  ]);
  const unlisted = differs('A DAG waits for it, but Airflow does not list it, so nothing may ever update it.');
  const isUri = new Set(uris);
  return {
    dags: withoutLoops(described),
    assets: uris.map((uri) => {
      const asset = index.byUri.get(uri) ?? { uri, airflowIds: [], notes: [unlisted] };
      if (asset.name === undefined || !isUri.has(asset.name)) return asset;
      const note = differs('Its name is left out, since a DAG waits for another asset with that URI.');
      return { ...asset, name: undefined, notes: [...asset.notes, note] };
    }),
    aliases: distinct(leaves.flatMap((leaf) => (leaf.kind === 'alias' ? leaf.name : []))),
    notes: inventory.whole ? index.notes : [],
  };
}
