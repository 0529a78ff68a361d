import { invalid, show, suggest } from '../../model/base/errors.js';
import { isRecord, type JsonObject, toJson } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import type { Resources, Template } from './job.js';
import { MAIN } from './names.js';

// Checks of the options of `d.pod` and `d.resource`. A template or a manifest may hold a secret, so no error shows one.

export type Manifest = JsonObject & {
  apiVersion: string;
  kind: string;
  metadata?: {
    name?: string;
    generateName?: string;
    namespace?: string;
    labels?: JsonObject;
    annotations?: JsonObject;
  };
};

const RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];
const QUANTITY = /^(?:\d+\.?\d*|\.\d+)(?:[KMGTPE]i|[mkMGTPE]|e\d+)?$/;

export function toNamespace(value: unknown, name: string): string {
  if (typeof value === 'string' && /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/.test(value)) return value;
  throw invalid(`${name} must be at most 63 small letters, digits and dashes, got ${show(value)}.`);
}

export function toImage(value: unknown, name: string): string {
  if (typeof value === 'string' && /^[\w][\w.:/@+-]{0,999}$/.test(value) && !value.includes('://')) return value;
  throw invalid(`${name} must name an image, as in 'registry.example.com/trainer:3', got ${show(value)}.`);
}

/** In the short form each amount is a request and a limit. A limit on the CPU would only slow the pod, so it gets none. */
export function toResources(value: unknown, name: string): Resources {
  if (!isRecord(value))
    throw invalid(`${name} must be an object, as in { cpu: 2, memory: '4Gi' }, got ${show(value)}.`);
  const { requests = {}, limits = {}, ...short } = value;
  const { cpu, ...both } = toQuantities(short, name);
  return {
    requests: { ...(cpu && { cpu }), ...both, ...toQuantities(requests, `${name}.requests`) },
    limits: { ...both, ...toQuantities(limits, `${name}.limits`) },
  };
}

function toQuantities(value: unknown, what: string): Record<string, string> {
  if (!isRecord(value)) throw invalid(`${what} must be an object, as in { memory: '4Gi' }, got ${show(value)}.`);
  const given = Object.entries(value).filter(([, amount]) => amount !== undefined);
  return Object.fromEntries(given.map(([name, amount]) => [name, toQuantity(name, amount, what)]));
}

function toQuantity(name: string, amount: unknown, what: string): string {
  if (!RESOURCES.includes(name) && !/\/|^hugepages-/.test(name)) {
    const remedy =
      suggest(name, [...RESOURCES, 'requests', 'limits']) ||
      ` Use ${RESOURCES.join(', ')}, or a name such as nvidia.com/gpu.`;
    throw invalid(`${what} has the unknown resource ${show(name)}.${remedy}`);
  }
  const text = typeof amount === 'number' || typeof amount === 'string' ? String(amount) : '';
  const isBytes = RESOURCES.includes(name) && name !== 'cpu';
  // Kubernetes would take 512m for half a byte, and 32 for 32 bytes.
  const isTiny = isBytes && (text.endsWith('m') || (Number(text) > 0 && Number(text) < 2 ** 20));
  if (QUANTITY.test(text) && !isTiny) return text;
  const examples = isBytes ? `'512Mi' or '32Gi'` : name === 'cpu' ? `2 or '500m'` : '1';
  throw invalid(`${what}.${name} must be an amount as Kubernetes writes it, such as ${examples}, got ${show(amount)}.`);
}

function toObject(value: unknown, name: string, example: string): JsonObject {
  if (isRecord(value)) return toJson(value, name, LIMITS.manifestBytes) as JsonObject;
  const remedy = typeof value === 'string' ? ' To use YAML, parse it first.' : '';
  throw invalid(`${name} must be an object, as in ${example}.${remedy}`);
}

export function toTemplate(value: unknown, name: string): Template {
  const example = `{ spec: { nodeSelector: { pool: 'gpu' } } }`;
  // A whole Pod, as in Airflow's pod template file, is a template too.
  const { apiVersion: _, kind = 'Pod', metadata = {}, spec = {}, ...rest } = toObject(value, name, example);
  const [stray] = Object.keys(rest);
  if (kind !== 'Pod')
    throw invalid(`${name} must describe a pod, and not a ${show(kind)}. Give its pod template, or use d.resource.`);
  if (stray !== undefined || !isRecord(metadata) || !isRecord(spec))
    throw invalid(
      `${name} has only metadata and spec, as in ${example}.${stray ? ` Move ${show(stray)} into one of them.` : ''}`,
    );
  if ((spec.restartPolicy ?? 'Never') !== 'Never')
    throw invalid(`${name}.spec.restartPolicy must be "Never". To run the pod again, give the task retries.`);
  for (const list of ['containers', 'initContainers', 'volumes']) checkList(spec, list, `${name}.spec`, 'objects');
  for (const list of ['containers', 'initContainers']) {
    for (const [n, container] of ((spec[list] ?? []) as JsonObject[]).entries()) {
      const path = `${name}.spec.${list}[${n}]`;
      for (const field of ['env', 'volumeMounts']) checkList(container, field, path, 'objects');
      for (const field of ['command', 'args']) checkList(container, field, path, 'strings');
    }
  }
  const containers = (spec.containers ?? []) as JsonObject[];
  // Airflow's templates call the task's container "base".
  const base = containers.some(({ name }) => name === MAIN)
    ? undefined
    : containers.find(({ name }) => name === 'base');
  if (base) base.name = MAIN;
  const imageless = containers.find((each) => each.name !== undefined && each.name !== MAIN && !each.image);
  if (imageless)
    throw invalid(
      `${name} has a container ${show(imageless.name)} with no image. If it is the task's own, name it "${MAIN}".`,
    );
  const { labels, annotations } = metadata;
  return { metadata: { ...(labels && { labels }), ...(annotations && { annotations }) }, spec } as Template;
}

function checkList(parent: Record<string, unknown>, field: string, path: string, of: 'objects' | 'strings'): void {
  const list = parent[field] ?? [];
  if (!Array.isArray(list) || !list.every((item) => (of === 'objects' ? isRecord(item) : typeof item === 'string')))
    throw invalid(`${path}.${field} must be a list of ${of}, as Kubernetes has it.`);
}

export function toManifest(value: unknown, name: string): Manifest {
  const example = `{ apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', spec: { ... } }`;
  const manifest = toObject(value, name, example);
  const { apiVersion, kind, metadata = {} } = manifest;
  if (
    typeof kind !== 'string' ||
    typeof apiVersion !== 'string' ||
    !/^(?:[a-z0-9][a-z0-9.-]*\/)?v\w+$/.test(apiVersion)
  )
    throw invalid(`${name} needs an apiVersion and a kind, as in ${example}.`);
  if (!isRecord(metadata)) throw invalid(`${name}.metadata must be an object.`);
  if (metadata.namespace !== undefined) toNamespace(metadata.namespace, `${name}.metadata.namespace`);
  for (const field of ['name', 'generateName']) {
    const given = metadata[field] ?? 'x';
    if (typeof given !== 'string' || !/^\w[\w.:-]{0,252}$/.test(given))
      throw invalid(
        `${name}.metadata.${field} must be a name of letters, digits, dots and dashes, got ${show(given)}.`,
      );
  }
  return manifest as Manifest;
}
