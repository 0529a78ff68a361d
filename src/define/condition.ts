import { invalid } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { wholeNumber } from '../model/parse.js';
import type { Condition as ConditionSpec, InputSpec } from '../model/spec.js';
import { type Alias, type AnyAsset, isAssetOrAlias, notAnAsset } from './asset.js';
import { Branded, kindOf } from './brand.js';

/** What a DAG can wait for. An array means {@link all}. */
export type ConditionLike = AnyAsset | Alias | Condition | readonly ConditionLike[];

const MAX_DEPTH = 16;

/** Made by {@link all}, {@link any} and {@link atLeast}. */
export class Condition extends Branded {
  /** @internal */
  constructor(
    readonly kind: 'all' | 'any' | 'atLeast',
    readonly need: number,
    readonly parts: readonly ConditionLike[],
  ) {
    super('condition');
  }
}

/** Holds when every part holds. */
export function all(...parts: ConditionLike[]): Condition {
  return new Condition('all', parts.length, parts);
}

/** Holds when at least one part holds. */
export function any(...parts: ConditionLike[]): Condition {
  return new Condition('any', 1, parts);
}

/** Holds when at least `count` parts hold. */
export function atLeast(count: number, ...parts: ConditionLike[]): Condition {
  return new Condition('atLeast', count, parts);
}

export interface CompiledCondition {
  condition: ConditionSpec;
  inputs: InputSpec[];
  sources: (AnyAsset | Alias)[];
}

export function compileCondition(root: ConditionLike): CompiledCondition {
  const inputs: InputSpec[] = [];
  const sources: CompiledCondition['sources'] = [];

  const leaf = (source: AnyAsset | Alias): number => {
    const { log, uri, name } = source.spec;
    sources.push(source);
    const known = inputs.findIndex((input) => input.log === log);
    if (known !== -1) return known;
    if (inputs.length === LIMITS.inputsPerDag) {
      throw invalid(`it has more than ${LIMITS.inputsPerDag} inputs, the limit. Gather them behind an alias.`);
    }
    return inputs.push({ key: log, log, uri, ...(name !== undefined && { name }) }) - 1;
  };

  const visit = (part: ConditionLike, depth: number): ConditionSpec => {
    if (isAssetOrAlias(part)) return leaf(part);
    if (depth === MAX_DEPTH) throw invalid(`it is nested more than ${MAX_DEPTH} levels deep. Flatten it.`);
    const group = Array.isArray(part) ? all(...part) : (part as Condition);
    if (kindOf(group) !== 'condition') throw notAnAsset(part, 'each part', 'an asset, an alias or a condition');
    const { kind, need, parts } = group;
    if (parts.length === 0) throw invalid(`${kind}() is empty. Give it at least one asset.`);
    wholeNumber(need, `the count of atLeast() over ${parts.length} parts`, 1, parts.length);
    const of = parts.map((each) => visit(each, depth + 1));
    if (kind === 'atLeast' && new Set(of).size < of.length) {
      throw invalid('atLeast() lists an input twice, which would count it twice. List it once.');
    }
    return { kind, need, of };
  };

  return { condition: visit(root, 0), inputs, sources };
}
