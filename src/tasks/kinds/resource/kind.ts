import { parseCondition } from '../../../core/kubernetes/conditions.js';
import { type Manifest, toManifest } from '../../../core/kubernetes/options.js';
import type { TaskOptions } from '../../../define/tasks/options.js';
import type { Declared, Dynamic, Mappable, Needs } from '../../../define/tasks/task.js';
import { invalid } from '../../../model/base/errors.js';
import type { Json } from '../../../model/base/json.js';
import { maybe, text } from '../fields.js';
import type { Kind } from '../kind.js';

export interface ResourceOptions<N extends Needs = [], M extends Mappable = undefined, Params = unknown>
  extends TaskOptions<N, M> {
  /** The object to create. With no `metadata.name`, each run gets an object of its own. */
  manifest: Dynamic<{ apiVersion: string; kind: string; [field: string]: unknown }, N, M, Params>;
  /** As in `status.phase == Succeeded`. Without it, the task succeeds once the object exists. */
  successCondition?: string;
  /** As in `status.phase in (Failed, Error)`. */
  failureCondition?: string;
  /** The connection that leads to the cluster. By default the worker uses `KUBECONFIG`, or the cluster that it runs in. */
  connection?: string;
}

export type ResourceResult = { name: string; namespace: string | null; uid: string; status: Json };

export interface ResourceSettings {
  manifest: Manifest;
  successCondition?: string;
  failureCondition?: string;
  connection?: string;
}

export const resource: Kind<ResourceSettings> = {
  fields: {
    manifest: toManifest,
    successCondition: maybe(toCondition),
    failureCondition: maybe(toCondition),
    connection: maybe(text(250)),
  },
  dynamic: ['manifest'],
  compile({ successCondition, failureCondition }) {
    if (failureCondition && !successCondition)
      throw invalid('it has a failureCondition, but would not wait for it. Add a successCondition.');
    return {};
  },
};

function toCondition(value: unknown, name: string): string {
  const condition = text(1000)(value, name);
  parseCondition(condition, name);
  return condition;
}

declare module '../../../define/tasks/builder.js' {
  interface DagBuilder<Params> {
    /**
     * Creates any Kubernetes object, and waits for a condition on it.
     *
     * @example
     * d.resource('etl', { manifest: workflow, successCondition: 'status.phase == Succeeded' });
     */
    resource<N extends Needs = [], M extends Mappable = undefined>(
      id: string,
      options: ResourceOptions<N, M, Params>,
    ): Declared<ResourceResult, M>;
  }
}
