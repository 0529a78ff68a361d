import type { NodeDescription, TaskDescription, TaskState } from '../../client/index.js';
import { plural } from '../../core/base/words.js';
import { clip } from '../../model/base/errors.js';
import { NODE_ORDER } from '../../model/runs/node-order.js';
import { taskOf } from '../../model/runs/task-spec.js';
import { type Cell, paragraphs, plain, sparseTable, table, time, took } from './text.js';

/** A mapped task with more items than this gets one row, and a few of its items follow. */
const FEW_ITEMS = 10;
const ITEMS_SHOWN = 5;
/** The states of the items that are worth a row, most pressing first. */
const NOTABLE: TaskState[] = ['failed', 'retrying', 'deferred', 'running', 'queued'];

/** A longer list of nodes is summed up, and shows only what is pressing and what took longest. */
const FEW_NODES = 30;
const NODES_SHOWN: Partial<Record<NodeDescription['state'], number>> = {
  failed: 50,
  warned: 10,
  running: 10,
  success: 5,
};
const TASKS_SHOWN = 10;
const LONGEST_NAME = 70;

export function taskLines(tasks: TaskDescription[], { all = false } = {}): string[] {
  const groups = new Map<string, TaskDescription[]>();
  for (const task of tasks) {
    const id = taskOf(task.id);
    if (!groups.get(id)?.push(task)) groups.set(id, [task]);
  }
  const rows = [...groups].flatMap(([id, items]) =>
    all || items.length <= FEW_ITEMS ? items.map(taskRow) : foldedRows(id, items),
  );
  return [
    ...table(['TASK', 'KIND', 'STATE', 'ATTEMPTS', 'TOOK', 'NOTES'], rows),
    ...(rows.length < tasks.length ? ['Add --all for a row for each item.'] : []),
  ];
}

function taskRow(task: TaskDescription): Cell[] {
  const { id, kind, role, state, attempts, message, waitingFor, answer, marked, kept, ranVersion } = task;
  const notes = [
    role,
    waitingFor && `waits for ${waitingFor}`,
    answer && `answered by ${answer.by ?? 'default'} at ${time(answer.at)}`,
    marked && 'marked by an operator',
    kept && !marked && 'kept from the earlier run',
    ranVersion && `ran on version ${ranVersion}`,
    !marked && message,
    task.link && !message?.includes(task.link) && task.link,
  ];
  return [id, kind, state, attempts, took(task), notes.filter(Boolean).join('; ') || null];
}

function foldedRows(id: string, items: TaskDescription[]): Cell[][] {
  const counts = new Map<string, number>();
  for (const { state, marked, kept, ranVersion } of items)
    for (const name of [state, marked && 'marked', kept && 'kept', ranVersion && 'on another version'])
      if (name) counts.set(name, (counts.get(name) ?? 0) + 1);
  const tally = [...counts].map(([name, count]) => `${count} ${name}`).join(', ');
  const notable = NOTABLE.flatMap((state) => items.filter((item) => item.state === state)).slice(0, ITEMS_SHOWN);
  const attempts = items.reduce((sum, item) => sum + item.attempts, 0);
  const span = {
    startedAt: items.flatMap(({ startedAt }) => startedAt ?? []).sort()[0] ?? null,
    endedAt: items.every(({ endedAt }) => endedAt)
      ? (items
          .map(({ endedAt }) => endedAt)
          .sort()
          .at(-1) ?? null)
      : null,
  };
  return [
    [id, items[0]?.kind ?? null, plural(items.length, 'item'), attempts, took(span), tally],
    ...notable.map((item) => taskRow({ ...item, id: `  ${item.id}` })),
  ];
}

type Reporter = Pick<TaskDescription, 'id' | 'nodes' | 'nodesNote'>;

/** A table for each task that has reported nodes. `remedy` is the flag that shows them all. */
export function nodeLines(tasks: Reporter[], { all = false, remedy = '--all or --json' } = {}): string[] {
  const hasFailure = ({ nodes = [] }: Reporter): number => Number(nodes.some(({ state }) => state === 'failed'));
  const reporters = tasks.filter(({ nodes }) => nodes).sort((a, b) => hasFailure(b) - hasFailure(a));
  const shown = all ? reporters : reporters.slice(0, TASKS_SHOWN);
  const rest = reporters.length - shown.length;
  return paragraphs(
    ...shown.map((task) => nodeTable(task, all, remedy)),
    rest > 0 ? [`Add ${remedy} for the nodes of ${plural(rest, 'more task')}.`] : [],
  );
}

function nodeTable({ id, nodes = [], nodesNote }: Reporter, all: boolean, remedy: string): string[] {
  const groups = NODE_ORDER.map((state) => ({ state, members: nodes.filter((node) => node.state === state) }));
  const tally = groups.flatMap(({ state, members }) => (members.length > 0 ? `${members.length} ${state}` : []));
  const rows = groups.flatMap(({ state, members }) => {
    if (all || nodes.length <= FEW_NODES) return members;
    return (state === 'success' ? members.sort((a, b) => millisOf(b) - millisOf(a)) : members).slice(
      0,
      NODES_SHOWN[state] ?? 0,
    );
  });
  const isRetried = nodes.some(({ attempt }) => attempt > 1);
  const slowest = rows.some(({ state }) => state === 'success') ? ' Those that succeeded are the slowest.' : '';
  return [
    `Task ${plain(id)} has ${plural(nodes.length, 'node')}${tally.length > 0 ? `: ${tally.join(', ')}` : ''}.`,
    ...sparseTable(rows, {
      NODE: ({ name }) => (all ? name : clip(name, LONGEST_NAME)),
      TYPE: ({ type }) => type,
      STATE: ({ state }) => state,
      ATTEMPT: ({ attempt }) => (isRetried ? attempt : null),
      TOOK: took,
      ROWS: ({ rows: count }) => count,
      MESSAGE: ({ message }) => message?.replace(/\s+/g, ' ') ?? null,
    }),
    ...(rows.length < nodes.length ? [`This shows ${rows.length} of them.${slowest} Add ${remedy} for all.`] : []),
    ...(nodesNote ? [nodesNote] : []),
  ];
}

function millisOf({ startedAt, endedAt }: NodeDescription): number {
  return startedAt && endedAt ? Date.parse(endedAt) - Date.parse(startedAt) : 0;
}
