import type { ConditionDescription, InputStanding } from '../../model/views.js';
import { plural } from '../words.js';

export interface TreeLine {
  met: boolean;
  /** For each level above this line, whether more lines follow at that level. */
  trail: boolean[];
  /** Both hold users' text, which the caller must escape. */
  name?: string;
  note: string;
}

/** A condition as the lines of a tree, for the terminal and for Temporal Web. */
export function treeLines(node: ConditionDescription, trail: boolean[] = []): TreeLine[] {
  if (node.kind === 'input') return [{ met: node.met, trail, name: node.name, note: noteOn(node) }];
  const group = node.kind === 'atLeast' ? `at least ${node.need}` : node.kind;
  const note = `${group} of (${node.of.filter((part) => part.met).length} of ${node.of.length} in)`;
  const parts = node.of.flatMap((part, index) => treeLines(part, [...trail, index < node.of.length - 1]));
  return [{ met: node.met, trail, note }, ...parts];
}

function noteOn({ pending, newestAt, filter, note, expiresAt, waitedForUntil, keys }: InputStanding): string {
  const gaps = keys?.missing.map(({ from, to }) => (from === to ? from : `${from} to ${to}`)) ?? [];
  return [
    pending > 0 ? `${plural(pending, 'event')} pending, newest ${newestAt}` : note ? '' : 'missing',
    note,
    keys && `${keys.present} of ${keys.needed} keys in`,
    gaps.length > 0 &&
      `not in: ${gaps.slice(0, 50).join(', ')}${gaps.length > 50 ? ` and ${gaps.length - 50} more ranges` : ''}`,
    filter && `only where ${filter}`,
    expiresAt && `expires ${expiresAt}`,
    waitedForUntil && `waited for until ${waitedForUntil}`,
  ]
    .filter(Boolean)
    .join('; ');
}
