import { invalid, show, within } from '../model/errors.js';
import { checkId } from '../model/ids.js';
import { sizeOf } from '../model/json.js';
import { formatBytes, LIMITS } from '../model/limits.js';
import { checkOptions, wholeNumber } from '../model/parse.js';
import type { DagSpec } from '../model/spec.js';
import type { Alias, AnyAsset } from './asset.js';
import { Branded } from './brand.js';
import { type ConditionLike, compileCondition } from './condition.js';
import { collectTasks, compileTasks, type DagBuilder, type TaskDefinition } from './task.js';

export interface DagOptions {
  description?: string;
  /** The data that starts a run. Without it, the DAG runs only when triggered. */
  on?: ConditionLike;
  /** 16 by default. While that many are active, events gather for the next run. */
  maxActiveRuns?: number;
  /** What happens to events during a pause: `'hold'` (the default) runs them on resume, `'drop'` discards them. */
  whilePaused?: 'hold' | 'drop';
}

export const DAG_OPTIONS = ['description', 'on', 'maxActiveRuns', 'whilePaused'] as const;

/** A pipeline: when it runs, and its tasks. Made by {@link dag}. */
export class Dag extends Branded {
  readonly id: string;
  /** @internal */
  readonly spec: Omit<DagSpec, 'project'>;
  /** @internal */
  readonly tasks: Map<string, TaskDefinition>;
  /** @internal Its inputs and outlets. */
  readonly assets: (AnyAsset | Alias)[];

  /** @internal */
  constructor(id: string, options: DagOptions, build: (d: DagBuilder) => unknown) {
    super('dag');
    const { description, on, maxActiveRuns = 16, whilePaused = 'hold' } = checkOptions(options, DAG_OPTIONS);
    if (description !== undefined && typeof description !== 'string') {
      throw invalid(`description must be a string, got ${show(description)}.`);
    }
    if (whilePaused !== 'hold' && whilePaused !== 'drop') {
      throw invalid(`whilePaused must be "hold" or "drop", got ${show(whilePaused)}.`);
    }
    const gate = on === undefined ? undefined : within('on', () => compileCondition(on));
    this.id = id;
    this.tasks = collectTasks(build);
    this.spec = {
      id,
      ...(description !== undefined && { description }),
      inputs: gate?.inputs ?? [],
      condition: gate?.condition ?? null,
      maxActiveRuns: wholeNumber(maxActiveRuns, 'maxActiveRuns', 1, LIMITS.activeRuns),
      whilePaused,
      tasks: compileTasks(this.tasks),
    };
    this.assets = [...(gate?.sources ?? []), ...[...this.tasks.values()].flatMap((task) => task.options.outlets ?? [])];
    const bytes = sizeOf(this.spec);
    if (bytes > LIMITS.specBytes) {
      throw invalid(`its spec is ${formatBytes(bytes)}, over the limit of ${formatBytes(LIMITS.specBytes)}. Split it.`);
    }
  }
}

/**
 * Declares a DAG. Export it from the definitions file to deploy it.
 *
 * @example
 * export const report = dag('report', { on: all(orders, products) }, (d) => {
 *   const rows = d.task('count', (ctx) => ctx.triggering(orders).count);
 *   d.task('write', { needs: { rows }, outlets: [sales] }, (ctx, { rows }) => ctx.emit(sales, { extra: { rows } }));
 * });
 */
export function dag(id: string, options: DagOptions, build: (d: DagBuilder) => unknown): Dag {
  checkId(id, 'a DAG id');
  return within(`dag ${show(id)}`, () => new Dag(id, options, build));
}
