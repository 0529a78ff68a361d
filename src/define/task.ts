import { invalid, show, suggest, within } from '../model/errors.js';
import { checkId } from '../model/ids.js';
import { isRecord } from '../model/json.js';
import { LIMITS } from '../model/limits.js';
import { checkOptions, wholeNumber } from '../model/parse.js';
import type { TaskSpec } from '../model/spec.js';
import { type Duration, SECOND, toMillis } from '../model/time.js';
import { type Alias, type AnyAsset, isAssetOrAlias, notAnAsset } from './asset.js';
import { Branded, kindOf } from './brand.js';
import type { TaskContext } from './context.js';

/** A declared task. Put it in another task's `needs` to get its result. */
export class Task<Result = unknown> extends Branded {
  /** Only for its type. */
  declare readonly result?: Result;

  /** @internal */
  constructor(readonly id: string) {
    super('task');
  }
}

/** Tasks, or their ids. As an object it also names their results; as an array it only sets the order. */
export type Needs = Readonly<Record<string, Task | string>> | readonly (Task | string)[];

export type Results<N> = N extends readonly unknown[]
  ? Record<string, never>
  : { [Name in keyof N]: N[Name] extends Task<infer Result> ? Result : unknown };

export interface TaskOptions<N extends Needs = Needs> {
  needs?: N;
  /** Each asset here gets an event when the task succeeds. */
  outlets?: readonly (AnyAsset | Alias)[];
  /** Further attempts after a failure. 0 by default. */
  retries?: number;
  /** The wait before each retry. 1 second by default. */
  retryDelay?: Duration;
  /** The longest that one attempt may take. No limit by default. */
  timeout?: Duration;
  /** How long the worker may be silent before it counts as lost. 20 seconds by default; raise it if the task blocks. */
  heartbeatTimeout?: Duration;
}

export const TASK_OPTIONS = ['needs', 'outlets', 'retries', 'retryDelay', 'timeout', 'heartbeatTimeout'] as const;

export type TaskBody<Args, Result, Params> = (ctx: TaskContext<Params>, results: Args) => Result;

/** Declares a DAG's tasks. */
export interface DagBuilder<Params = Record<string, never>> {
  task<Result>(id: string, body: TaskBody<Record<string, never>, Result, Params>): Task<Awaited<Result>>;
  task<Result, N extends Needs = []>(
    id: string,
    options: TaskOptions<N>,
    body: TaskBody<Results<N>, Result, Params>,
  ): Task<Awaited<Result>>;
}

export interface TaskDefinition {
  task: Task;
  options: TaskOptions;
  body: TaskBody<Record<string, unknown>, unknown, unknown>;
}

/** Runs a DAG's `build` function and returns the tasks that it declared, by id. */
export function collectTasks(build: (d: DagBuilder<never>) => unknown): Map<string, TaskDefinition> {
  if (typeof build !== 'function')
    throw invalid(`the last argument must be a function that declares tasks, got ${show(build)}.`);
  const tasks = new Map<string, TaskDefinition>();
  let open = true;
  const task = (id: string, ...rest: unknown[]): Task => {
    checkId(id, 'a task id');
    const [options, body] = (rest.length < 2 ? [{}, ...rest] : rest) as [TaskOptions, TaskDefinition['body']];
    if (!open) throw invalid(`task ${show(id)} is declared after dag() returned. Declare tasks without awaiting.`);
    if (tasks.has(id)) throw invalid(`two tasks have the id ${show(id)}. Rename one.`);
    if (tasks.size === LIMITS.tasksPerDag)
      throw invalid(`it has more than ${LIMITS.tasksPerDag} tasks, the limit. Split it.`);
    if (typeof body !== 'function')
      throw invalid(`task ${show(id)} needs a function as its last argument, got ${show(body)}.`);
    const definition = { task: new Task(id), options, body };
    tasks.set(id, definition);
    return definition.task;
  };
  const returned = build({ task } as DagBuilder<never>);
  open = false;
  if (returned instanceof Promise) {
    returned.catch(() => {});
    throw invalid('the function that declares tasks must not be async. Await what it needs before calling dag().');
  }
  return tasks;
}

export function compileTasks(tasks: Map<string, TaskDefinition>): TaskSpec[] {
  const indexes = new Map([...tasks.keys()].map((id, index) => [id, index]));
  const indexOf = (need: Task | string): number => {
    const id = kindOf(need) === 'task' ? (need as Task).id : need;
    if (typeof id !== 'string') throw invalid(`needs must hold tasks or their ids, got ${show(need)}.`);
    if (!tasks.has(id) || (id !== need && tasks.get(id)?.task !== need)) {
      throw invalid(
        `it needs ${show(id)}, which is not a task of this DAG.${id === need ? suggest(id, tasks.keys()) : ''}`,
      );
    }
    return indexes.get(id) as number;
  };
  const specs = [...tasks].map(([id, { options }]) =>
    within(`task ${show(id)}`, () => compileTask(id, options, indexOf)),
  );
  checkAcyclic(specs);
  return specs;
}

function compileTask(id: string, options: TaskOptions, indexOf: (need: Task | string) => number): TaskSpec {
  const {
    needs = [],
    outlets = [],
    retries = 0,
    retryDelay = SECOND,
    timeout,
    heartbeatTimeout,
  } = checkOptions(options, TASK_OPTIONS);
  if (kindOf(needs) || !(Array.isArray(needs) || isRecord(needs))) {
    throw invalid('needs must be an object or an array of tasks, as in { needs: { total } } or { needs: [total] }.');
  }
  if (!Array.isArray(outlets)) throw invalid('outlets must be an array, as in { outlets: [sales] }.');
  for (const outlet of outlets) if (!isAssetOrAlias(outlet)) throw notAnAsset(outlet, 'each outlet');
  const named = Object.entries(needs).map(([name, need]): [string, number] => [name, indexOf(need)]);
  return {
    id,
    needs: [...new Set(named.map(([, index]) => index))],
    args: Array.isArray(needs) ? [] : named,
    outlets: [...new Set(outlets.map((outlet: AnyAsset) => outlet.spec.log))],
    retries: wholeNumber(retries, 'retries', 0, 1000),
    retryDelay: retryDelay === 0 ? 0 : toMillis(retryDelay, 'retryDelay'),
    ...(timeout !== undefined && { timeout: toMillis(timeout, 'timeout') }),
    ...(heartbeatTimeout !== undefined && { heartbeatTimeout: toMillis(heartbeatTimeout, 'heartbeatTimeout') }),
  };
}

function checkAcyclic(specs: TaskSpec[]): void {
  const done = new Set<number>();
  const path = new Set<number>();
  const visit = (index: number): void => {
    if (done.has(index)) return;
    if (path.has(index)) {
      const cycle = [...[...path].slice([...path].indexOf(index)), index].map((each) => show(specs[each]?.id));
      throw invalid(`its tasks form a cycle: ${cycle.join(' needs ')}. Remove one of these needs.`);
    }
    path.add(index);
    specs[index]?.needs.forEach(visit);
    path.delete(index);
    done.add(index);
  };
  for (const index of specs.keys()) visit(index);
}
