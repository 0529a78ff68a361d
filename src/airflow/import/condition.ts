import { listOf } from '../../core/base/words.js';
import { alias, asset } from '../../define/assets/asset.js';
import { all, any, type ConditionLike, compileCondition } from '../../define/assets/condition.js';
import { normaliseName, normaliseUri } from '../../model/assets/uri.js';
import { invalid, show } from '../../model/base/errors.js';
import { isRecord } from '../../model/base/json.js';
import type { AssetIndex } from './assets.js';
import { distinct } from './inventory.js';
import { type Note, untranslated } from './notes.js';

export type Leaf = { kind: 'asset'; uri: string } | { kind: 'alias'; name: string };
export type ConditionTree = Leaf | { kind: 'all' | 'any'; of: ConditionTree[] };

/** Airflow's expression as a tree. It throws if a part is unknown, or if Tidegate would refuse the whole. */
export function toCondition(expression: unknown, assets: AssetIndex, notes: Note[]): ConditionTree {
  if (expression === undefined) throw invalid("it waits for assets, and this Airflow's API does not say how.");
  const read = (part: unknown): ConditionTree => {
    if (typeof part === 'string') return { kind: 'asset', uri: normaliseUri(part) };
    const [kind, value] = (isRecord(part) && Object.entries(part)[0]) || [];
    if ((kind === 'all' || kind === 'any') && Array.isArray(value)) return group(kind, value.map(read));
    const { uri, name } = isRecord(value) ? value : { uri: undefined, name: value };
    if (kind === 'alias' && typeof name === 'string') {
      notes.push(aliasNote(name, assets));
      return { kind, name: normaliseName(name, "an alias's name") };
    }
    if ((kind === 'asset' || kind === 'asset_ref') && typeof uri === 'string') return read(uri);
    if (kind !== 'asset_ref' || typeof name !== 'string')
      throw invalid(`its condition has an unknown part, ${show(part)}.`);
    if (!assets.uriOfName.has(name))
      throw invalid(`it waits for the name ${show(name)}, which no asset in Airflow has.`);
    return read(assets.uriOfName.get(name));
  };
  const tree = read(expression);
  compileCondition(toConditionLike(tree), undefined);
  return tree;
}

/** `a & b & c` is nested in Airflow, and a list of one asset is an `all`. Neither is so here. */
function group(kind: 'all' | 'any', parts: ConditionTree[]): ConditionTree {
  if (parts.length === 0) throw invalid('its condition has an empty list of assets.');
  const flat = parts.flatMap((part) => (part.kind === kind ? part.of : [part]));
  const of = [...new Map(flat.map((part) => [JSON.stringify(part), part])).values()];
  return of.length === 1 ? (of[0] as ConditionTree) : { kind, of };
}

function aliasNote(name: string, { aliased }: AssetIndex): Note {
  const uris = distinct(aliased.get(name) ?? []).map(show);
  const remedy = uris.length > 0 ? ` So far it has stood for ${listOf(uris)}, which you can wait for instead.` : '';
  return untranslated(
    `The alias ${show(name)} gets no events until its producer has moved, since Airflow's API does not say which events went through it.${remedy}`,
  );
}

/** As the option `on` takes it. */
export function toConditionLike(tree: ConditionTree): ConditionLike {
  if (tree.kind === 'asset') return asset(tree.uri);
  if (tree.kind === 'alias') return alias(tree.name);
  return (tree.kind === 'all' ? all : any)(...tree.of.map(toConditionLike));
}

export function leavesIn(tree: ConditionTree | undefined): Leaf[] {
  if (tree === undefined) return [];
  return 'of' in tree ? tree.of.flatMap(leavesIn) : [tree];
}
