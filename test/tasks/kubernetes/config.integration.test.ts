import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { configOfConnection, configOfWorker } from '../../../src/tasks/kubernetes/config.js';
import { parseConnection } from '../../../src/tasks/secrets/connection.js';

// Nothing here connects to anything.

const home = mkdtempSync(join(tmpdir(), 'tidegate-kubeconfig-'));
const textOf = (...names) =>
  JSON.stringify({
    clusters: names.map((name) => ({ name, cluster: { server: `https://${name}.invalid` } })),
    contexts: names.map((name) => ({ name, context: { cluster: name } })),
    'current-context': names[0],
  });
const file = (name, text) => {
  writeFileSync(join(home, name), text);
  return join(home, name);
};
mkdirSync(join(home, '.kube'));
const both = file('.kube/config', textOf('production', 'local'));
const one = file('one', `\uFEFF${textOf('one')}\r\n`);
beforeAll(() => void vi.stubEnv('HOME', home));
afterAll(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

const create = () => new KubeConfig();
const ofWorker = (env) => configOfWorker(create, env).getCurrentCluster().server;
const ofConnection = (value) => configOfConnection(create, parseConnection(value), 'k8s');

test("kubectl's current context is never used unasked", () => {
  expect(() => ofWorker({})).toThrow('no Kubernetes cluster is chosen');
  expect(() => ofWorker({ KUBECONFIG: both })).toThrow(
    'Set TIDEGATE_KUBE_CONTEXT on the worker to the one for tasks: "production", "local"',
  );
  expect(() => ofConnection('kubernetes://')).toThrow('names no cluster');
  expect(() => ofConnection({ extra: { kube_config_path: both } })).toThrow('Set its extra cluster_context');
});

test('a worker uses the only context, or the one that is named', () => {
  expect(ofWorker({ KUBECONFIG: [join(home, 'none'), one, one].join(delimiter) })).toBe('https://one.invalid');
  expect(ofWorker({ TIDEGATE_KUBE_CONTEXT: 'local' })).toBe('https://local.invalid');
  expect(() => ofWorker({ TIDEGATE_KUBE_CONTEXT: 'locl' })).toThrow('Did you mean "local"?');
  expect(() => ofWorker({ KUBECONFIG: join(home, 'none') })).toThrow('does not exist');
});

test('a kubeconfig that cannot be read is not quoted', () => {
  expect(() => ofWorker({ KUBECONFIG: file('bad', 'users: [{ token: hunter22\n}}') })).toThrow(
    /^(?!.*hunter22).*cannot be read/s,
  );
});

test("a connection is a URL with a token, or has Airflow's extras", () => {
  const url = ofConnection('https://:abc@api.invalid:6443?namespace=jobs');
  expect([url.getCurrentCluster().server, url.getCurrentUser().token, url.contexts[0].namespace]).toEqual([
    'https://api.invalid:6443',
    'abc',
    'jobs',
  ]);
  const extra = { extra__kubernetes__kube_config: textOf('a', 'b'), cluster_context: 'b', in_cluster: false };
  expect(ofConnection({ conn_type: 'kubernetes', extra }).getCurrentCluster().server).toBe('https://b.invalid');
});
