import { invalid, show, within } from '../../model/base/errors.js';
import { checkOptions } from '../../model/base/parse.js';
import { type TaskKind, traitsOf } from '../../model/runs/task-kinds.js';
import { fixedSettings, type Kind } from '../../tasks/kinds/kind.js';
import { toPythonFunction } from '../../tasks/kinds/python/kind.js';
import { type Alias, type AnyAsset, isAssetOrAlias, notAnAsset, type OptionalOutlet } from '../assets/asset.js';
import { kindOf } from '../brand.js';
import { compileCallbacks } from './callbacks.js';
import { kindNamed } from './kinds.js';
import { refuseDependsOnPast } from './misplaced.js';
import {
  compileSettings,
  type DeclaredTask,
  mergeDefaults,
  PROGRAM_DEFAULTS,
  TASK_DEFAULTS,
  type TaskDefaults,
} from './options.js';
import type { AnyBody, Task } from './task.js';

type Options = DeclaredTask['options'];

export function checkDefaults(defaults: TaskDefaults = {}): TaskDefaults {
  return within('taskDefaults', () => {
    refuseDependsOnPast(defaults);
    compileSettings(checkOptions(defaults, [...TASK_DEFAULTS, ...PROGRAM_DEFAULTS]));
    compileCallbacks(defaults);
    fixedSettings(kindNamed('python'), { ...defaults });
    return mergeDefaults({}, defaults);
  });
}

/** Checks what a builder's method was given after the task's id, and adds the defaults. */
export function declareTask(task: Task, name: TaskKind, given: unknown[], defaults: TaskDefaults): DeclaredTask {
  const kind = kindNamed(name);
  const [own, body] = optionsAndBody(kind, given);
  const isPython = kind.python === 'always' || (kind.python !== undefined && typeof body === 'string');
  if (kind.hasBody && !isPython && typeof body !== 'function') {
    const remedy = given.some((each) => typeof each === 'string') ? ' For a Python function, use d.python().' : '';
    throw invalid(`task ${show(task.id)} needs a function as its last argument, got ${show(body)}.${remedy}`);
  }
  return within(`task ${show(task.id)}`, () => {
    if (!kind.hasBody && body !== undefined)
      throw invalid(`d.${kind.method ?? name}() takes only an id and options. Remove its last argument.`);
    const code = isPython ? { python: toPythonFunction(body) } : { body: body as AnyBody | undefined };
    refuseDependsOnPast(own);
    checkOptions(own, ['needs', 'map', 'outlets', 'setup', 'teardown', ...TASK_DEFAULTS, ...fieldsOf(kind, isPython)]);
    if (kind.waits && (own.pool ?? own.poolSlots) !== undefined)
      throw invalid('it only waits, and takes no slot. Remove its pool.');
    if (kind.waits && own.onWorkerLost === 'fail')
      throw invalid('it only waits, so a lost worker repeats none of its work. Remove "onWorkerLost".');
    if (traitsOf({ kind: name }).runsElsewhere && own.memory !== undefined)
      throw invalid(`"memory" does not limit work in another system. For a pod, write resources: { memory: '32Gi' }.`);
    if ('teardown' in own && own.teardown === undefined)
      throw invalid('teardown is undefined. Name its setup, or give true if it has none.');
    const options = inheritOptions({ kind: name, options: own, ...code }, defaults);
    if (isPython) checkPython(options);
    const outlets = outletsIn(options);
    const assets = [...outlets.map(({ asset }) => asset), ...(kind.assets?.(fixedSettings(kind, options)) ?? [])];
    return {
      task,
      kind: name,
      options,
      ...code,
      callbacks: compileCallbacks(options),
      outlets: byLog(outlets),
      assets,
    };
  });
}

type Outlet = { asset: AnyAsset | Alias; isOptional: boolean };

function outletsIn({ outlets = [] }: Options): Outlet[] {
  if (!Array.isArray(outlets)) throw invalid('outlets must be an array, as in { outlets: [sales] }.');
  return outlets.map((outlet: unknown) => {
    if (kindOf(outlet) === 'outlet') return { asset: (outlet as OptionalOutlet).asset, isOptional: true };
    if (!isAssetOrAlias(outlet)) throw notAnAsset(outlet, 'each outlet');
    return { asset: outlet, isOptional: false };
  });
}

function byLog(outlets: Outlet[]): DeclaredTask['outlets'] {
  const found: DeclaredTask['outlets'] = new Map();
  for (const outlet of outlets) {
    const { log, uri } = outlet.asset.spec;
    if (found.get(log)?.isOptional === !outlet.isOptional)
      throw invalid(`${show(uri)} is an outlet twice, and optional only once. Keep one.`);
    found.set(log, outlet);
  }
  return found;
}

/** A task's options over the defaults that suit it. A project's defaults go through it too, after the DAG's. */
export function inheritOptions(
  task: Pick<DeclaredTask, 'kind' | 'options' | 'python'>,
  defaults: TaskDefaults,
): Options {
  const [kind, isPython] = [kindNamed(task.kind), task.python !== undefined];
  const unfit: string[] = [
    ...PROGRAM_DEFAULTS.filter((option) => !fieldsOf(kind, isPython).includes(option)),
    ...(kind.waits ? ['timeout', 'pool'] : []),
    ...(task.options.teardown ? ['when'] : []),
    ...(isPython ? ['shareProcess'] : []),
  ];
  return mergeDefaults(
    Object.fromEntries(Object.entries(defaults).filter(([name]) => !unfit.includes(name))),
    task.options,
  );
}

function fieldsOf(kind: Kind, isPython: boolean): string[] {
  return Object.keys({ ...kind.fields, ...(isPython && kindNamed('python').fields) });
}

/** A function comes after the options. The name of a Python function may also come before them. */
function optionsAndBody(kind: Kind, given: unknown[]): [Options, unknown] {
  const [first, second] = given;
  if (kind.python && typeof first === 'string') return [(second ?? {}) as Options, first];
  return kind.hasBody && given.length < 2 ? [{}, first] : [first as Options, second];
}

function checkPython(options: Options): void {
  if (options.shareProcess) throw invalid('a Python function has a process to itself. Remove "shareProcess".');
  const { args = {}, itemAs } = fixedSettings(kindNamed('python'), options);
  const needs = Array.isArray(options.needs) ? [] : Object.keys(options.needs ?? {});
  const names = [...needs, ...Object.keys(args as object), ...(itemAs === undefined ? [] : [itemAs])];
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined)
    throw invalid(`the argument ${show(twice)} is given twice, by two of needs, args and itemAs. Rename one.`);
}
