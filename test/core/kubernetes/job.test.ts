import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { buildJob } from '../../../src/core/kubernetes/job.js';
import { marksOf, nameFor } from '../../../src/core/kubernetes/names.js';
import { toResources, toTemplate } from '../../../src/core/kubernetes/options.js';
import { compileProject } from '../../../src/define/project.js';
import { dag } from '../../../src/index.js';
import { secretFinder } from '../../../src/tasks/kubernetes/objects.js';
import { Masks } from '../../../src/tasks/secrets/masks.js';

const SECRET = 'correct-horse-9';
const masks = new Masks();
masks.add([SECRET]);
const owner = { dagId: 'd', runId: 'r', taskId: 't', key: 'k' };

function build({ template = {}, ...given }) {
  const request = {
    image: 'i',
    env: {},
    resources: toResources({}, 'resources'),
    template: toTemplate(template, 'template'),
    ...given,
  };
  const { job, secrets } = buildJob(request, 'j', owner, secretFinder({ log: { masks } }));
  return { text: JSON.stringify(job), containers: job.spec.template.spec.containers, secrets };
}

/** What a container's program gets, by Kubernetes' rules. */
function received({ containers, secrets }, index = 0) {
  const { env, command = [], args = [] } = containers[index];
  const found = {};
  const expand = (text) =>
    text.replace(/\$\$|\$\(([^)]*)\)/g, (all, name) => (all === '$$' ? '$' : (found[name] ?? all)));
  for (const { name, value, valueFrom } of env)
    found[name] = valueFrom ? secrets[valueFrom.secretKeyRef.key] : expand(value);
  return { env: found, words: [...command, ...args].map(expand) };
}

test('any argument or variable reaches the program unchanged, and no secret is in the Job', () => {
  const text = fc.array(fc.constantFrom('$', '(', ')', '$(A)', 'a', ' ', SECRET)).map((parts) => parts.join(''));
  fc.assert(
    fc.property(fc.array(text), text, fc.boolean(), (args, value, isEnvComputed) => {
      const built = build({ args, env: { A: SECRET, B: value }, isEnvComputed });
      expect(received(built)).toMatchObject({ words: args, env: { A: SECRET, B: value } });
      expect(built.text).not.toContain(SECRET);
    }),
    { seed: 1 },
  );
});

test.each([
  [{ env: { PIN: 'zq1' }, isEnvComputed: true }],
  [{ env: { DB_PASSWORD: 'zq1' } }],
  [{ env: { DB: 'postgres://app:zq1@db/x' } }],
  [{ command: ['load', '--password', 'zq1'] }],
  [{ args: ['--api-key=zq1'] }],
  [{ template: { spec: { containers: [{ name: 'main', args: ['--password', 'zq1'] }] } } }],
  [{ template: { spec: { initContainers: [{ name: 'init', image: 'i', command: ['get', '--api-key=zq1'] }] } } }],
])('a secret that is too short to mask stays out of the Job: %j', (options) => {
  const { text, secrets } = build(options);
  expect(text).not.toContain('zq1');
  expect(JSON.stringify(secrets)).toContain('zq1');
});

test('a short secret that the task has read, or that the worker has, stays out of the Job as an argument', () => {
  masks.add(['zq2']);
  vi.stubEnv('WAREHOUSE_PASSWORD', 'zq3');
  onTestFinished(() => void vi.unstubAllEnvs());
  const args = ['zq2', '-pzq2', 'zq3', '-pzq3', 'plain'];
  const built = build({ args });
  expect(built.text).not.toMatch(/zq[23]/);
  expect(built.containers[0].args).toContain('plain');
  expect(received(built).words).toEqual(args);
});

test("a template's references work, and its secrets are moved or refused", () => {
  const env = [
    { name: 'A', value: SECRET },
    { name: 'URL', value: 'postgres://app:$(A)@db' },
  ];
  const built = build({
    template: { spec: { containers: [{ name: 'proxy', image: 'p', env, args: [`${SECRET} $(URL)`] }] } },
  });
  expect(built.text).not.toContain(SECRET);
  expect(received(built, 1).words).toEqual([`${SECRET} postgres://app:${SECRET}@db`]);
  expect(() => build({ template: { metadata: { annotations: { note: SECRET } } } })).toThrow(
    'template.metadata.annotations.note holds a secret',
  );
});

test("the options win over the template's main container, which may have Airflow's name", () => {
  const env = ['A', 'B', 'C'].map((name) => ({ name, value: 'template' }));
  const base = { name: 'base', image: 'old', args: ['old'], env, resources: { limits: { cpu: '1' } } };
  const resources = toResources({ memory: '1Gi', cpu: 0.5 }, 'resources');
  const built = build({
    command: ['new'],
    env: { A: 'own', B: null },
    resources,
    template: { kind: 'Pod', spec: { containers: [base] } },
  });
  expect(built.containers).toMatchObject([
    {
      name: 'main',
      image: 'i',
      resources: { requests: { cpu: '0.5', memory: '1Gi' }, limits: { cpu: '1', memory: '1Gi' } },
    },
  ]);
  const { words, env: got } = received(built);
  expect([words, got.A, got.B, got.C]).toEqual([['new'], 'own', undefined, 'template']);
});

test('any id gives a name and labels that Kubernetes takes', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary-ascii', maxLength: 200, size: 'max' }), (id) => {
      expect(nameFor(id, 'k')).toMatch(/^[a-z][a-z0-9-]{0,55}[a-z0-9]$/);
      expect(marksOf({ ...owner, dagId: id }).labels['tidegate/dag']).toMatch(
        /^(?:[a-z0-9](?:[\w.-]{0,61}[a-z0-9])?)?$/i,
      );
    }),
    { seed: 1 },
  );
});

const manifest = { apiVersion: 'v1', kind: 'ConfigMap' };
test.each([
  ['pod', { image: undefined }, 'it needs an image'],
  ['pod', { image: 'trainer 3' }, 'image must name an image'],
  ['pod', { command: 'python train.py' }, 'command must be a list of strings'],
  ['pod', { args: ['--n', 3] }, 'args[1] must be a string, got 3'],
  ['pod', { resources: { memory: '32GB' } }, `such as '512Mi' or '32Gi', got "32GB"`],
  ['pod', { resources: { memory: '512m' } }, 'got "512m"'],
  ['pod', { resources: { memory: 32 } }, 'got 32'],
  ['pod', { resources: { memroy: '1Gi' } }, 'Did you mean "memory"?'],
  ['pod', { memory: '32GB' }, 'resources'],
  ['pod', { namespace: 'a/b' }, 'namespace must be'],
  ['pod', { template: { nodeSelector: {} } }, 'Move "nodeSelector"'],
  ['pod', { template: { spec: { restartPolicy: 'Always' } } }, 'give the task retries'],
  ['pod', { template: { spec: { containers: [{ name: 'train' }] } } }, 'name it "main"'],
  ['pod', { template: { spec: { containers: [{ env: { A: 'b' } }] } } }, 'containers[0].env must be a list'],
  ['resource', { manifest: 'kind: Job' }, 'parse it first'],
  ['resource', { manifest: { kind: 'Job' } }, 'needs an apiVersion and a kind'],
  ['resource', { manifest, successCondition: 'status.phase == "Done"' }, 'successCondition cannot be read'],
  ['resource', { manifest, failureCondition: 'status.failed > 0' }, 'Add a successCondition'],
])('d.%s refuses %j', (method, options, message) => {
  const given = method === 'pod' ? { image: 'i', ...options } : options;
  expect(() => compileProject('p', [dag('d', {}, (d) => d[method]('t', given))])).toThrow(message);
});
