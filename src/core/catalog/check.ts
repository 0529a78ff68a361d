import { invalid, show, TidegateError } from '../../model/base/errors.js';
import { isAlias, type LogId } from '../../model/base/ids.js';
import { sizeOf } from '../../model/base/json.js';
import { formatBytes, LIMITS } from '../../model/base/limits.js';
import type { DagOutline, ProjectOutline } from '../../model/dags/catalog.js';
import { type LogSpec, labelOf } from '../../model/dags/spec.js';
import { evaluate } from '../dags/gates/condition.js';
import { declaredIn, numberingBytes } from './numbering.js';

/** Throws unless `project` can live beside `others`. */
export function checkProject(project: ProjectOutline, others: ProjectOutline[]): void {
  const all = [...others, project];
  const owners = new Map(others.flatMap(({ name, dags }) => dags.map((dag) => [dag.id, name] as const)));
  const taken = project.dags.find((dag) => owners.has(dag.id));
  if (taken) {
    throw new TidegateError(
      'conflict',
      `dag ${show(taken.id)} belongs to the project ${show(owners.get(taken.id))}, not to ${show(project.name)}. Rename the DAG, or remove it from that project first.`,
    );
  }
  const logs = all.flatMap((each) => each.logs);
  checkNames(logs);
  checkSenders(project, others);
  checkLoops(
    all.flatMap((each) => each.dags),
    logs,
  );
  checkSize(project, others);
}

function checkSize(project: ProjectOutline, others: ProjectOutline[]): void {
  const sizes = [...others, project].map((each) => {
    const plain = sizeOf(each) + numberingBytes(declaredIn([each]));
    return { plain, compressed: each.compressedBytes ?? plain };
  });
  const refuseOver = (limit: number, form: 'plain' | 'compressed'): void => {
    const bytes = sizes.reduce((sum, size) => sum + size[form], 0);
    if (bytes <= limit) return;
    const remedy = others.length > 0 ? 'move a project to another namespace' : 'split the project over two namespaces';
    throw invalid(
      `the namespace's DAGs, assets and schemas would take ${formatBytes(bytes)}${form === 'plain' ? '' : ' when compressed'}, over the limit of ${formatBytes(limit)}. Shorten the descriptions and docs, or ${remedy}.`,
    );
  };
  refuseOver(LIMITS.catalogBytes, 'plain');
  if (project.compressedBytes !== undefined) refuseOver(LIMITS.compressedCatalogBytes, 'compressed');
}

/** Each sender would send every event of the asset. */
function checkSenders({ watchers = [], logs }: ProjectOutline, others: ProjectOutline[]): void {
  for (const { name, sends } of watchers) {
    if (!sends) continue;
    const own = new Set(sends);
    for (const other of others) {
      const shared = other.watchers?.find((each) => each.name === name)?.sends?.find((log) => own.has(log));
      if (shared === undefined) continue;
      throw new TidegateError(
        'conflict',
        `the project ${show(other.name)} already sends the events of ${show(logs.find(({ log }) => log === shared)?.uri)} through the watcher ${show(name)}, so they would arrive twice. Remove "send" from one of the two.`,
      );
    }
  }
}

function checkNames(logs: LogSpec[]): void {
  const named = new Map(logs.filter(({ log }) => !isAlias(log)).map(({ uri }) => [uri, uri]));
  for (const { name, uri } of logs) {
    if (name === undefined) continue;
    const other = named.get(name) ?? uri;
    if (other !== uri) {
      throw new TidegateError(
        'conflict',
        `${show(name)} names two assets, ${show(other)} and ${show(uri)}. Rename one.`,
      );
    }
    named.set(name, uri);
  }
}

function dagsByLog<Dag>(dags: Dag[], logsOf: (dag: Dag) => LogId[]): Map<LogId, Set<Dag>> {
  const byLog = new Map<LogId, Set<Dag>>();
  for (const dag of dags) for (const log of logsOf(dag)) byLog.set(log, (byLog.get(log) ?? new Set()).add(dag));
  return byLog;
}

/**
 * A cycle is refused only if it needs nothing from outside: `all(own output, something else)` stops by itself. DAGs
 * that the rest cannot start are struck off until none is left, or only ones that keep each other going.
 */
export function loopingDags<Dag extends Pick<DagOutline, 'on' | 'inputs' | 'outlets'>>(
  dags: Dag[],
): { dags: Set<Dag>; producers: Map<LogId, Set<Dag>> } {
  const producers = dagsByLog(dags, (dag) => dag.outlets);
  const consumers = dagsByLog(dags, (dag) => dag.inputs);
  const fed = (log: LogId | undefined): boolean => (producers.get(log ?? '')?.size ?? 0) > 0;
  const left = new Set(dags);
  // A set's loop reaches what is added to it. A DAG waits in it once, however many of its inputs have run dry.
  const doubtful = new Set(dags);
  for (const dag of doubtful) {
    doubtful.delete(dag);
    const { on, inputs, outlets } = dag;
    if (!left.has(dag) || (on !== null && evaluate(on, (input) => fed(inputs[input])).met)) continue;
    left.delete(dag);
    for (const log of outlets) {
      producers.get(log)?.delete(dag);
      if (!fed(log)) for (const consumer of consumers.get(log) ?? []) doubtful.add(consumer);
    }
  }
  return { dags: left, producers };
}

function checkLoops(dags: DagOutline[], logs: LogSpec[]): void {
  const { dags: left, producers } = loopingDags(dags);
  const fed = (log: LogId): boolean => (producers.get(log)?.size ?? 0) > 0;
  let [dag] = left;
  const path = new Map<DagOutline, string>();
  while (dag && !path.has(dag)) {
    const log: LogId = dag.inputs.find(fed) ?? '';
    path.set(dag, labelOf(logs.find((spec) => spec.log === log) ?? { log, uri: log }));
    [dag] = producers.get(log) ?? [];
  }
  if (!dag) return;
  const loop = [...path].slice([...path.keys()].indexOf(dag)).reverse();
  const steps = loop.map(([next, input]) => ` → ${input} → dag ${show(next.id)}`).join('');
  throw invalid(
    `these DAGs would trigger each other for ever: dag ${show(dag.id)}${steps}. Remove an outlet, or make one of them also wait for something outside the loop.`,
  );
}
