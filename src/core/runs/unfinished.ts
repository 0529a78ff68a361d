import { canonical, hash, sizeOf } from '../../model/base/json.js';
import { BUDGET } from '../../model/base/limits.js';
import { ownKey } from '../../model/runs/attempt.js';
import { leftToRerun } from './control/remote.js';
import type { Instance, Node, RunState, Unfinished } from './state.js';

/** An item is identified by its value, since a rerun may find it at another index, or another item at its index. */
function identitiesOf({ spec, instances }: Node): [identity: string, instance: Instance][] {
  const counts = new Map<string, number>();
  return instances.map((instance) => {
    const item = instance.index === undefined ? '' : hash(canonical(instance.item ?? null), 16);
    const nth = counts.get(item) ?? 0;
    counts.set(item, nth + 1);
    return [[spec.id, spec.kind, item, nth].join('/'), instance];
  });
}

/** Gives a task that is about to run what it left in an earlier run. */
export function restoreUnfinished({ unfinished }: RunState, node: Node): void {
  for (const [identity, instance] of unfinished.size > 0 ? identitiesOf(node) : []) {
    const { key, saved, lastWait, remote } = unfinished.get(identity) ?? {};
    Object.assign(instance, { key, saved, lastWait }, remote && { remote });
  }
}

/** The tasks that have begun and not succeeded, in this run or in those that it reruns. */
export function unfinishedOf(state: RunState): Unfinished[] {
  const all = new Map(state.unfinished);
  for (const [identity, instance] of state.nodes.flatMap(identitiesOf)) {
    const { id, attempts, succeeded, key = ownKey(state.run, id), saved, lastWait } = instance;
    const remote = leftToRerun(instance.remote);
    if (succeeded) all.delete(identity);
    else if (attempts > 0) all.set(identity, { identity, key, saved, lastWait, ...(remote && { remote }) });
  }
  return [...all.values()];
}

export interface UnfinishedBatch {
  tasks: Unfinished[];
  total: number;
}

/** As many as fit in one reply. */
export function unfinishedFrom(state: RunState, from: number): UnfinishedBatch {
  const all = unfinishedOf(state);
  let bytes = 0;
  const tasks = all.slice(from).filter((task) => {
    bytes += sizeOf(task);
    return bytes <= BUDGET.payloadBytes;
  });
  return { tasks, total: all.length };
}
