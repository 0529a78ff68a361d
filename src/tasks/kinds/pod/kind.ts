import { mainOf, type PodRequest } from '../../../core/kubernetes/job.js';
import { toImage, toNamespace, toResources, toTemplate } from '../../../core/kubernetes/options.js';
import type { TaskOptions } from '../../../define/tasks/options.js';
import type { Declared, Dynamic, Mappable, Needs } from '../../../define/tasks/task.js';
import { invalid } from '../../../model/base/errors.js';
import type { Json } from '../../../model/base/json.js';
import { type Duration, toMillis } from '../../../model/base/time.js';
import { type Env, type EnvSettings, plainEnv, toEnv, toWords } from '../env.js';
import { flag, maybe, text, toExitCodes, withDefault } from '../fields.js';
import type { Kind } from '../kind.js';

type Amounts = Record<string, string | number | undefined>;

export interface PodOptions<N extends Needs = [], M extends Mappable = undefined, Params = unknown>
  extends TaskOptions<N, M> {
  /** Required, unless the template's container `main` has one. */
  image?: Dynamic<string, N, M, Params>;
  /** Replaces the image's entry point. No shell reads it. */
  command?: Dynamic<readonly string[], N, M, Params>;
  args?: Dynamic<readonly string[], N, M, Params>;
  /** A connection gives its URL. Secrets reach the pod through a Secret, and are not in the Job. */
  env?: Dynamic<Env, N, M, Params>;
  /** As in `{ cpu: 2, memory: '32Gi' }`, or Kubernetes' own `{ requests, limits }`. */
  resources?: Dynamic<Amounts | { requests?: Amounts; limits?: Amounts }, N, M, Params>;
  /** By default that of the connection or the context, or else the worker's own. */
  namespace?: Dynamic<string, N, M, Params>;
  serviceAccount?: string;
  /** A pod template for all else. Its container `main` is the task's, and any other is a sidecar. */
  template?: Dynamic<{ metadata?: object; spec?: object }, N, M, Params>;
  /** The connection that leads to the cluster. By default the worker uses `KUBECONFIG`, or the cluster that it runs in. */
  connection?: string;
  /** How long the pod may take to start. By default, that depends on what holds it up. */
  startTimeout?: Duration;
  /** Exit codes that end the task as skipped. */
  skipExitCodes?: readonly number[];
  /** False leaves `TIDEGATE_EVENTS` empty, so that the run's events are not read. */
  events?: boolean;
  /** Leaves a Job that has ended in the cluster for 7 days. */
  keep?: boolean;
}

/** `params` are the run's, as the DAG's schema leaves them. */
export interface PlainPod extends PodRequest {
  namespace?: string;
  connection?: string;
  startTimeout?: number;
  skipExitCodes: number[];
  events: boolean;
  keep: boolean;
  params: Json;
}

type PodSettings = Omit<PlainPod, 'env' | 'isEnvComputed' | 'params'> & { env: EnvSettings };

export const pod: Kind<PodSettings, PlainPod> = {
  fields: {
    image: maybe(toImage),
    command: maybe(toList),
    args: maybe(toList),
    env: withDefault(toEnv, {}),
    resources: withDefault(toResources, {}),
    namespace: maybe(toNamespace),
    serviceAccount: maybe(text(253)),
    template: withDefault(toTemplate, {}),
    connection: maybe(text(250)),
    startTimeout: maybe(toMillis),
    skipExitCodes: withDefault(toExitCodes, []),
    events: withDefault(flag, true),
    keep: flag,
  },
  dynamic: ['image', 'command', 'args', 'env', 'resources', 'namespace', 'template'],
  compile({ template }, options) {
    if (options.image === undefined && template && !mainOf(template)?.image)
      throw invalid(`it needs an image, as in { image: 'trainer:3' }, or a template whose container "main" has one.`);
    return {};
  },
  async plain(settings, options, { params }) {
    const isEnvComputed = typeof options.env === 'function';
    return { ...settings, env: await plainEnv(settings.env), isEnvComputed, params: params as Json };
  },
};

function toList(value: unknown, name: string): string[] {
  if (name === 'command' && Array.isArray(value) && !value[0])
    throw invalid(`command must begin with a program. To run the image's entry point, leave it out.`);
  if (Array.isArray(value)) return toWords(value, name);
  const shell = name === 'command' ? ` For a shell, write ['sh', '-c', script].` : '';
  throw invalid(`${name} must be a list of strings, as in ['python', 'train.py'].${shell}`);
}

declare module '../../../define/tasks/builder.js' {
  interface DagBuilder<Params> {
    /**
     * A container, run as a Kubernetes Job. Its result is what it writes to `TIDEGATE_OUTPUT`.
     *
     * @example
     * d.pod('train', { image: 'trainer:3', command: ['python', 'train.py'], resources: { memory: '32Gi' } });
     */
    pod<Result = Json, N extends Needs = [], M extends Mappable = undefined>(
      id: string,
      options: PodOptions<N, M, Params>,
    ): Declared<Result, M>;
  }
}
