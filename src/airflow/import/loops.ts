import { loopingDags } from '../../core/catalog/check.js';
import { compileCondition } from '../../define/assets/condition.js';
import { show } from '../../model/base/errors.js';
import { assetLogId } from '../../model/base/ids.js';
import { toConditionLike } from './condition.js';
import type { ImportedDag } from './describe.js';
import { differs } from './notes.js';

/**
 * Airflow lets DAGs start each other for ever, and Tidegate refuses outlets that say so. Such a loop loses an outlet
 * here, which changes only the graph, since the events come from the mirror.
 */
export function withoutLoops(dags: ImportedDag[]): ImportedDag[] {
  const outlines = dags.flatMap((dag) => {
    if (!dag.on || dag.outlets.length === 0) return [];
    const { condition, inputs } = compileCondition(toConditionLike(dag.on), undefined);
    return [{ dag, on: condition, inputs: inputs.map(({ log }) => log), outlets: dag.outlets.map(assetLogId) }];
  });
  // An outlet that leads to no DAG up to its own, in this order, cannot close a loop.
  const read = new Set<string>();
  const changed = new Map<ImportedDag, ImportedDag>();
  for (const { dag, inputs } of loopingDags(outlines).dags) {
    for (const log of inputs) read.add(log);
    const closes = (uri: string): boolean => read.has(assetLogId(uri));
    const notes = dag.outlets
      .filter(closes)
      .map((uri) =>
        differs(
          `Its outlet ${show(uri)} is left out of the graph, since it may close an endless loop. The events still arrive.`,
        ),
      );
    changed.set(dag, { ...dag, outlets: dag.outlets.filter((uri) => !closes(uri)), notes: [...dag.notes, ...notes] });
  }
  return dags.map((dag) => changed.get(dag) ?? dag);
}
