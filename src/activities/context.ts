import type { Logger } from 'pino';
import type { Link } from '../client/link.js';
import { LogReader } from '../client/log-reader.js';
import { type Alias, type AnyAsset, isAssetOrAlias, notAnAsset } from '../define/asset.js';
import { kindOf } from '../define/brand.js';
import type { LogMethod, TaskContext, TaskLog } from '../define/context.js';
import type { Dag } from '../define/dag.js';
import { compileInput, type Input, sourceOf } from '../define/input.js';
import { clip, invalid, show } from '../model/errors.js';
import { parse } from '../model/parse.js';
import type { TaskInput } from '../model/run.js';
import { iso } from '../model/time.js';
import { history, partitionEvents, triggering } from './events.js';
import type { Outlets } from './outlets.js';

export class Skip extends Error {}

interface Attempt {
  link: Link;
  dag: Dag;
  input: TaskInput;
  outlets: Outlets;
  logger: Logger;
  signal: AbortSignal;
  skip: { called: boolean; reason: string | undefined };
}

type Named = AnyAsset | Alias | Input<unknown, unknown>;

export function contextFor({ link, dag, input, outlets, logger, signal, skip }: Attempt): TaskContext {
  const { run, task, attempt } = input;
  const { tick } = run;
  // An outage of Temporal, or of the worker that holds a log, is no failure of the task.
  const readerOf = ({ spec }: AnyAsset | Alias): LogReader => new LogReader(link, spec.log, signal);
  const sourceIn = (named: Named, method: string): AnyAsset | Alias => {
    if (!isAssetOrAlias(named) && kindOf(named) !== 'input') throw notAnAsset(named, `the argument of ${method}()`);
    return sourceOf(named);
  };
  /** An asset stands for every input on it. An input with a filter stands for itself, if the DAG has just that one. */
  const selector = (named: Named, method: string): [AnyAsset | Alias, (log: string, key: string) => boolean] => {
    const source = sourceIn(named, method);
    if (![...dag.spec.inputs, ...run.taken].some(({ log }) => log === source.spec.log)) {
      throw invalid(
        `${show(source.name)} is not an input of dag ${show(dag.id)}. Add it to "on", or use ctx.history().`,
      );
    }
    const several = dag.spec.inputs.filter(({ log }) => log === source.spec.log).length > 1;
    const only = several && named !== source ? compileInput(named, dag.spec.partition).key : undefined;
    return [source, (log, key) => log === source.spec.log && (only ?? key) === key];
  };
  return {
    dagId: run.dag,
    runId: run.id,
    taskId: task,
    attempt,
    idempotencyKey: `${run.dag}/${run.id}/${task}`,
    signal,
    log: taskLog(logger),
    logicalDate: tick ? new Date(tick.logical) : null,
    interval: tick ? { start: new Date(tick.logical), end: new Date(tick.at) } : null,
    ds: tick ? iso(tick.logical).slice(0, 10) : null,
    partition: run.partition ?? null,
    params: dag.params ? parse(dag.params, run.params ?? {}, 'params') : (run.params ?? {}),
    missing: run.missing ?? [],
    late: run.late === true,
    changed: [...new Set(run.taken.map(({ uri }) => uri))],
    triggering(named) {
      const [source, selects] = selector(named, 'triggering');
      return triggering(
        readerOf(source),
        run,
        source,
        run.taken.filter((each) => selects(each.log, each.input)),
      ) as never;
    },
    partitionEvents(named) {
      const [source, selects] = selector(named, 'partitionEvents');
      if (run.partition === undefined)
        throw invalid(`dag ${show(dag.id)} has no partitions. Use ctx.triggering() or ctx.history().`);
      return partitionEvents(
        readerOf(source),
        run,
        source,
        dag.spec,
        dag.spec.inputs.filter(({ log, key }) => selects(log, key)),
      ) as never;
    },
    history: (named) => {
      const source = sourceIn(named, 'history');
      return history(readerOf(source), source) as never;
    },
    emit: (asset, event) => outlets.emit(asset, event),
    skip(reason) {
      Object.assign(skip, { called: true, reason: reason === undefined ? undefined : clip(String(reason), 500) });
      throw new Skip();
    },
  };
}

function taskLog(logger: Logger): TaskLog {
  const at =
    (level: 'debug' | 'info' | 'warn' | 'error'): LogMethod =>
    (message, fields = {}) =>
      logger[level](fields, '%s', message);
  return Object.assign(at('info'), { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') });
}
