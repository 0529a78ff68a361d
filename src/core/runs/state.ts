import { show, suggest, TidegateError } from '../../model/base/errors.js';
import { type Json, type JsonObject, sizeOf } from '../../model/base/json.js';
import { RULES } from '../../model/base/rules.js';
import type { Problems } from '../../model/base/views.js';
import type { LastWait, NumberTypes, TaskFailure } from '../../model/runs/attempt.js';
import type { NodeBatch } from '../../model/runs/nodes.js';
import type { RemoteRecord } from '../../model/runs/remote.js';
import type { Emission, RunInfo, StopCause } from '../../model/runs/run.js';
import { instanceId, isMapped, type RunPlan, type TaskSpec, taskOf } from '../../model/runs/task-spec.js';
import type { Answer, Question, TaskEnding, TaskState } from '../../model/runs/views.js';
import { noProblems } from '../base/problems.js';
import { scopesOf } from './control/scopes.js';
import { type Tally, tallyOf } from './trigger-rules.js';

/** How a task ended, as a rerun takes it over. */
export interface TaskOutcome {
  id: string;
  state: TaskState;
  result?: Json;
  numberTypes?: NumberTypes;
  message?: string;
  follow?: string[];
  marked?: true;
  /** Its rule or a branch ended it, so it never ran. */
  derived?: true;
  /** For an item, the length of its list. */
  items?: number;
  /** For an item of a mapped group, a hash of that list. */
  digest?: string;
  /** For a question: that it was rejected, or else that it has no responders. */
  consent?: 'rejected' | 'anyone';
  /** For an item of an approval: its events, while other items are still to be approved. */
  held?: Emission[];
  /** The run that has the nodes which it reported. */
  nodesIn?: string;
}

/** What a task that has not succeeded hands on to a rerun. */
export interface Unfinished {
  identity: string;
  /** Its idempotency key. */
  key: string;
  saved?: JsonObject;
  lastWait?: LastWait;
  remote?: RemoteRecord;
}

/** A task, or one item of a mapped task. */
export interface Instance extends TaskOutcome, Partial<Omit<Unfinished, 'identity'>> {
  node: Node;
  index?: number;
  item?: Json;
  itemTypes?: NumberTypes;
  attempts: number;
  failures: Record<TaskFailure, number>;
  startedAt?: number;
  /** When a worker began its first attempt, by the worker's clock. Until then it was queued. */
  begunAt?: number;
  endedAt?: number;
  waitingFor?: string;
  /** An attempt is following its remote work. */
  isAttached?: true;
  /** One of its attempts has succeeded, whatever an operator has marked it since. */
  succeeded?: true;
  /** The run was stopped before it had ended, and its state is what it was then. */
  stopped?: true;
  ranVersion?: string;
  asked?: { question: Question; at: number; until?: number; answer?: Answer; request?: string };
  kept?: true;
}

export interface Items {
  values: Json[];
  numberTypes?: NumberTypes;
}

/** Tasks that are mapped over one list, and follow each other item by item. */
export interface MappedGroup {
  id: string;
  map: TaskSpec['map'];
  source?: Node;
  nodes: Node[];
  /** Fixed when the first of its tasks is to run. `refusal` says why none can. */
  items?: Items & { digest: string; refusal?: string };
  /** The list of which a rerun keeps items. */
  kept?: { items: number; digest: string };
}

export interface Node {
  spec: TaskSpec;
  needs: Node[];
  neededBy: Node[];
  /** For a teardown, its setups. For any other task, the setups in whose scope it is. */
  setups: Node[];
  /** For a setup, the tasks in its scope. */
  scope: Node[];
  /** Higher than that of any node before it. */
  rank: number;
  /** The tasks that it needs, but for those of its own mapped group, which each item counts for itself. */
  upstream: Tally;
  group?: MappedGroup;
  /** The task whose result it, or its group, is mapped over. */
  source?: Node;
  /** The groups that are mapped over its result. */
  feeds: MappedGroup[];
  /** One stands in for a mapped task until its list is known, and for good if it has none. */
  instances: Instance[];
  /** Instances that have not ended. */
  open: number;
  /** What it adds to the tallies of the tasks after it, once it has ended. */
  ended?: Tally;
  /** The branches that did not choose it. */
  passedOverBy: Set<Node>;
}

export interface RunStop {
  cause: StopCause;
  reason: string;
  at: number;
  /** A task that is no teardown had yet to end. */
  cutsShort: boolean;
  /** Every such task has stopped. */
  isComplete?: true;
}

/** Which tasks are under way, and whether more may start. */
interface Control {
  working: Set<Instance>;
  /** Those of them that have been told to stop. */
  stopping: Set<Instance>;
  /** Teardowns that are ready, and wait for those. */
  held: Instance[];
  /** The first task that has failed for good in this run. */
  firstFailed?: Instance;
  stop?: RunStop;
}

export interface RunState {
  rules: number;
  run: RunInfo;
  plan: RunPlan;
  startedAt: number;
  nodes: Node[];
  /** Outcomes that stand in for running a task, by its id. */
  kept: Map<string, TaskOutcome>;
  unfinished: Map<string, Unfinished>;
  /** The instances that are queued or deferred. */
  waiting: Map<Node, Set<Instance>>;
  /** What its callbacks and retry policies wait for, a sentence each. */
  waitingHooks: string[];
  /** Tasks that have failed without an attempt, and whose callbacks are still to be called. */
  refused: Instance[];
  control: Control;
  instances: number;
  /** What the run has written to its history so far. */
  attempts: number;
  bytes: number;
  logBytes: number;
  stateWrites: number;
  /** The nodes that its tasks have reported, such as dbt's models. */
  reported?: { batches: NodeBatch[]; bytes: number };
  /** URIs of the assets that it has emitted on. */
  emitted: Set<string>;
  problems: Problems;
}

export function newRun(
  run: RunInfo,
  plan: RunPlan,
  startedAt: number,
  kept: TaskOutcome[] = [],
  { rules = RULES, unfinished = [] }: { rules?: number; unfinished?: Unfinished[] } = {},
): RunState {
  const nodes = plan.tasks.map((spec): Node => {
    const links = { needs: [], neededBy: [], setups: [], scope: [], feeds: [] };
    return { spec, ...links, rank: 0, upstream: tallyOf([]), instances: [], open: 1, passedOverBy: new Set() };
  });
  linkMapped(nodes, kept);
  const { needs, setups } = scopesOf(plan.tasks);
  const at = (indexes: number[] = []): Node[] => indexes.map((index) => nodes[index] as Node);
  for (const [index, node] of nodes.entries()) {
    node.instances = [newInstance(node)];
    node.needs = at(needs[index]);
    node.setups = at(setups[index]);
    if (!node.spec.teardown) for (const setup of node.setups) setup.scope.push(node);
    for (const need of node.needs) need.neededBy.push(node);
    node.upstream.open = node.needs.filter((need) => !sharesItems(need, node)).length;
  }
  rankNodes(nodes);
  return {
    rules,
    run,
    plan,
    startedAt,
    nodes,
    kept: new Map(kept.map((outcome) => [outcome.id, outcome])),
    unfinished: new Map(unfinished.map((task) => [task.identity, task])),
    waiting: new Map(),
    waitingHooks: [],
    refused: [],
    control: { working: new Set(), stopping: new Set(), held: [] },
    instances: nodes.length,
    attempts: 0,
    bytes:
      kept.reduce((sum, { result, numberTypes }) => sum + sizeOf(result) + sizeOf(numberTypes), 0) +
      unfinished.reduce((sum, task) => sum + sizeOf(task), 0),
    logBytes: 0,
    stateWrites: 0,
    emitted: new Set(),
    problems: noProblems(),
  };
}

function linkMapped(nodes: Node[], kept: TaskOutcome[]): void {
  const groups = new Map<string, MappedGroup>();
  const lists = new Map(kept.flatMap(({ id, items = 0, digest }) => (digest ? [[taskOf(id), { items, digest }]] : [])));
  for (const node of nodes) {
    const { id, map, mappedGroup } = node.spec;
    if (typeof map === 'number') node.source = nodes[map];
    if (mappedGroup === undefined) continue;
    const group = groups.get(mappedGroup) ?? { id: mappedGroup, map, source: node.source, nodes: [] };
    groups.set(mappedGroup, group);
    group.nodes.push(node);
    group.kept ??= lists.get(id);
    Object.assign(node, { group, source: group.source });
  }
  for (const group of groups.values()) group.source?.feeds.push(group);
}

function rankNodes(nodes: Node[]): void {
  const unranked = new Map(nodes.map((node) => [node, node.needs.length]));
  const order = nodes.filter(({ needs }) => needs.length === 0);
  for (const [rank, node] of order.entries()) {
    node.rank = rank;
    for (const next of node.neededBy) {
      const left = (unranked.get(next) as number) - 1;
      unranked.set(next, left);
      if (left === 0) order.push(next);
    }
  }
}

export function newInstance(node: Node, index?: number, item?: Json): Instance {
  const failures = { failed: 0, lost: 0, unknown: 0 };
  return { id: instanceId(node.spec.id, index), node, index, item, state: 'waiting', attempts: 0, failures };
}

export function hasEnded(task: { state: TaskState }): task is { state: TaskEnding } {
  return ['success', 'skipped', 'failed', 'upstream_failed'].includes(task.state);
}

export function instancesOf({ nodes }: RunState): Instance[] {
  return nodes.flatMap(({ instances }) => instances);
}

/** Those of `all` that `id` names: a task with all its items, or one item. */
export function tasksNamed<T extends { id: string }>(all: T[], id: string, run: string): T[] {
  const found = all.filter((each) => each.id === id || taskOf(each.id) === id);
  if (found.length > 0) return found;
  const ids = all.map((each) => each.id);
  const remedy = suggest(String(id), ids) || ' "tidegate runs DAG RUN" lists its tasks.';
  throw new TidegateError('not-found', `run ${show(run)} has no task ${show(id)}.${remedy}`);
}

/** Whether two tasks are in one mapped group, so that one follows the other item by item. */
export function sharesItems(a: Node, b: Node): boolean {
  return a.group !== undefined && a.group === b.group;
}

/** One item of a task of a mapped group. A task that has no items speaks for each. */
export function itemAt({ instances }: Node, index = 0): Instance {
  return (instances[index] ?? instances[0]) as Instance;
}

function succeededItems({ instances }: Node): Instance[] {
  return instances.filter(({ index, state }) => index !== undefined && state === 'success');
}

/** A mapped task's result lists those of its items that succeeded. */
export function resultOf(node: Node): Json | undefined {
  return isMapped(node.spec) ? succeededItems(node).map(({ result }) => result ?? null) : node.instances[0]?.result;
}

/** Those of its result, if it has any. */
export function numberTypesOf(node: Node): NumberTypes | undefined {
  if (!isMapped(node.spec)) return node.instances[0]?.numberTypes;
  const types = succeededItems(node).map(({ numberTypes }) => numberTypes ?? '');
  return types.some(Boolean) ? types : undefined;
}

/** The nodes after `from`, at any distance. */
export function downstreamOf(from: Node[]): Set<Node> {
  const found = new Set(from.flatMap(({ neededBy }) => neededBy));
  for (const node of found) for (const next of node.neededBy) found.add(next);
  return found;
}

export function setState(state: RunState, instance: Instance, to: TaskState, waitingFor?: string): void {
  Object.assign(instance, { state: to, waitingFor });
  const { node } = instance;
  const items = state.waiting.get(node);
  if (waitingFor !== undefined) state.waiting.set(node, (items ?? new Set<Instance>()).add(instance));
  else if (items?.delete(instance) && items.size === 0) state.waiting.delete(node);
}
