import type { ConditionDescription } from '../model/views.js';
import { plural } from './words.js';

export interface TreeLine {
  met: boolean;
  /** For each level above this line, whether more lines follow at that level. */
  trail: boolean[];
  /** A user's text, which the caller must escape. */
  name?: string;
  note: string;
}

/** A condition as the lines of a tree, for the terminal and for Temporal Web. */
export function treeLines(node: ConditionDescription, trail: boolean[] = []): TreeLine[] {
  if (node.kind === 'input') {
    const note = node.pending > 0 ? `${plural(node.pending, 'event')} pending, newest ${node.newestAt}` : 'missing';
    return [{ met: node.met, trail, name: node.name, note }];
  }
  const group = node.kind === 'atLeast' ? `at least ${node.need}` : node.kind;
  const note = `${group} of (${node.of.filter((part) => part.met).length} of ${node.of.length} in)`;
  const parts = node.of.flatMap((part, index) => treeLines(part, [...trail, index < node.of.length - 1]));
  return [{ met: node.met, trail, note }, ...parts];
}
