import type { Condition } from '../model/spec.js';

/** A condition's result: a tree of the same shape. */
export type Verdict =
  | { kind: 'input'; met: boolean; input: number }
  | { kind: 'all' | 'any' | 'atLeast'; met: boolean; need: number; of: Verdict[] };

export function evaluate(condition: Condition, counts: (input: number) => boolean): Verdict {
  if (typeof condition === 'number') return { kind: 'input', met: counts(condition), input: condition };
  const of = condition.of.map((part) => evaluate(part, counts));
  return {
    kind: condition.kind,
    met: of.filter((part) => part.met).length >= condition.need,
    need: condition.need,
    of,
  };
}

/** The inputs that keep a verdict from being met. */
export function missingInputs(verdict: Verdict): number[] {
  if (verdict.met) return [];
  return verdict.kind === 'input' ? [verdict.input] : [...new Set(verdict.of.flatMap(missingInputs))];
}
