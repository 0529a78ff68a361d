import type { Hold, Why } from '../../client/index.js';
import { type TreeLine, treeLines } from '../../core/explain/tree.js';
import { listOf } from '../../core/words.js';
import { paragraphs, time } from './text.js';

export function whyLines({ dag, summary, condition, missing, holds, active, queued }: Why): string[] {
  const listed = (heading: string, items: string[]): string[] =>
    items.length > 0 ? [`${heading}: ${listOf(items)}`] : [];
  return paragraphs([`${dag}: ${summary}`], condition ? treeLines(condition).map(branch) : [], [
    ...listed('Missing', missing),
    ...holdLines(holds),
    ...listed('Active runs', active),
    ...listed('Queued runs', queued),
  ]);
}

export function holdLines(holds: Hold[]): string[] {
  return holds.map(({ message, until }) => `Held${until ? ` until ${time(until)}` : ''}: ${message}`);
}

function branch({ met, trail, name, note }: TreeLine): string {
  const stems = trail.map((more, level) => (level < trail.length - 1 ? (more ? '│  ' : '   ') : more ? '├─ ' : '└─ '));
  return `${stems.join('')}${met ? '✓' : '✗'} ${name === undefined ? note : `${name}: ${note}`}`;
}
