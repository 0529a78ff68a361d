import type { Hold, Why } from '../../client/index.js';
import { listOf } from '../../core/base/words.js';
import { type TreeLine, treeLines } from '../../core/dags/explain/tree.js';
import { unproducedNotes } from '../../model/dags/many-inputs.js';
import { paragraphs, prose, time } from './text.js';

export function whyLines(why: Why): string[] {
  const { dag, summary, condition, partition, partitions } = why;
  const listed = (heading: string, items: string[]): string[] =>
    items.length > 0 ? [`${heading}: ${listOf(items)}`] : [];
  const timed = (heading: string, at: string | null): string[] => (at ? [`${heading}: ${time(at)}`] : []);
  const subject = partition !== null && !partitions ? `${dag}, partition ${partition}` : dag;
  const waits = why.holds.filter(({ kind }) => kind === 'task').map(({ message }) => `  ${prose(message)}`);
  return paragraphs(
    [`${subject}: ${prose(summary)}`],
    condition ? treeLines(condition).map(branch) : [],
    [
      ...listed('Missing', why.missing),
      ...unproducedNotes(why).map((message) => `Note: ${message}`),
      ...(why.notes ?? []).map((message) => `Note: ${prose(message)}`),
      ...holdLines(why.holds.filter(({ kind }) => kind !== 'task')),
      ...listed('Active runs', why.active),
      ...listed('Queued runs', why.queued),
      ...(why.unresolved
        ? [`Unresolved failures: ${why.unresolved}. List them with: tidegate runs ${dag} --unresolved`]
        : []),
      ...timed('Waiting tick', why.waitingTick),
      ...timed('Next tick', why.nextTick),
      ...timed('Last missed tick', why.lastMissedTick),
      ...timed('Next reset', why.nextReset),
    ],
    waits.length > 0 ? ['Tasks that wait:', ...waits] : [],
    partitions ? partitionLines(dag, partitions) : [],
  );
}

function partitionLines(dag: string, { open, oldest }: NonNullable<Why['partitions']>): string[] {
  // The summary and the tree are about the oldest.
  if (open < 2) return [];
  return [
    open > oldest.length ? `The oldest ${oldest.length} of ${open} open partitions:` : 'Open partitions:',
    ...oldest.map(({ key, summary }) => `  ${key}  ${prose(summary)}`),
    `Look at one with: tidegate why ${dag} --partition KEY`,
  ];
}

export function holdLines(holds: Hold[]): string[] {
  return holds.flatMap((hold) => [
    `Held${hold.until && hold.kind !== 'hold' ? ` until ${time(hold.until)}` : ''}: ${prose(hold.message)}`,
    ...repairLines(hold),
  ]);
}

export function repairLines({ repairs = [] }: Hold): string[] {
  return repairs.map(({ action, command }) => `  To ${action}: ${command}`);
}

function branch({ mark, trail, name, note }: TreeLine): string {
  const stems = trail.map((more, level) => (level < trail.length - 1 ? (more ? '│  ' : '   ') : more ? '├─ ' : '└─ '));
  return `${stems.join('')}${mark} ${name === undefined ? '' : `${name}: `}${prose(note)}`;
}
