import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { asset, dag } from '../../../src/index.js';
import { sharedStage, stage } from '../../support/stage.js';
import { manifestOf, PATIENTLY, pathOf, sharedCluster } from './support.js';

// Most of these tests only wait.
vi.setConfig({ maxConcurrency: 16 });

const folder = mkdtempSync(join(tmpdir(), 'tidegate-pods-'));
afterAll(() => rmSync(folder, { recursive: true }));

const sh = (script, ...args) => ['sh', '-c', script, 'sh', ...args];
const say = (line) => `echo '${JSON.stringify(line)}' >> "$TIDEGATE_OUTPUT"`;
const waitFor = (gate) => `until [ -e ${join(folder, gate)} ]; do sleep 0.1; done`;
const open = (gate) => writeFileSync(join(folder, gate), '');
const job = (id, script, options = {}) =>
  dag(id, {}, (d) => d.pod('job', { image: 'tools:1', command: sh(script), ...options }));
const linesOf = async ({ tidegate }, dag, run) =>
  (await tidegate.logs(dag, run).catch(() => [])).flatMap((log) => log.lines.map(({ text }) => text));
const NOTHING = { jobs: [], pods: [], secrets: [] };

const PASSWORD = 'tr0ub4dor-and-3';
const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
const k = sharedCluster([
  {
    metadata: { name: 'widgets.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { plural: 'widgets', kind: 'Widget' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  },
]);
const main = {};
beforeAll(async () => {
  Object.assign(main, await k.tenant('jobs'));
  vi.stubEnv('KUBECONFIG', main.kubeconfig);
  vi.stubEnv('TIDEGATE_KUBE_CONTEXT', '');
  vi.stubEnv('TIDEGATE_CONN_WAREHOUSE', `postgres://app:${PASSWORD}@db/shop`);
});

const orders = asset('s3://t/orders');
const sales = asset('s3://t/sales', { name: 'sales' });
const PROGRAM = `import json, os, sys
ctx = json.load(open(os.environ["TIDEGATE_CONTEXT"]))
def say(**line): print(json.dumps(line), file=open(os.environ["TIDEGATE_OUTPUT"], "a"))
rows = sum(json.loads(line)["extra"]["rows"] for line in open(os.environ["TIDEGATE_EVENTS"]))
print("using", os.environ["DB"], sys.argv[2])
say(emit="sales", extra={"rows": rows})
say(result={"first": ctx["results"]["first"], "text": sys.argv[1], "secrets": [os.environ["DB"][::-1], sys.argv[2][::-1]]})`;
const pipeline = dag('pipeline', { on: orders }, (d) => {
  const first = d.task('first', () => '서울 $(DB) $$');
  return d.pod('train', {
    needs: { first },
    image: 'trainer:3',
    command: ['python3', '-c', PROGRAM],
    args: async (ctx, { first }) => [first, `--login=${(await ctx.connection('warehouse')).password}`],
    env: (ctx) => ({ DB: ctx.connection('warehouse') }),
    resources: { cpu: 1, memory: '32Gi' },
    outlets: [sales],
    keep: true,
  });
});

const seen = [];
const retried = job(
  'retried',
  `grep -q saved "$TIDEGATE_CONTEXT" && exit 4; ${say({ state: { x: 'saved' } })}; exit 3`,
  {
    retries: 5,
    retryDelay: 0,
    retryPolicy: ({ reason, exitCode }) => (seen.push([reason, exitCode]) === 1 ? 'retry' : 'fail'),
  },
);
const sidecars = job('sidecars', say({ result: 'done' }), {
  template: {
    spec: {
      initContainers: [
        { name: 'prepare', image: 'tools:1', command: ['true'] },
        { name: 'native', image: 'idle', restartPolicy: 'Always' },
      ],
      containers: [{ name: 'proxy', image: 'idle' }],
    },
  },
});
const broken = job('broken', `seq 1 20; ${waitFor('broken')}; seq 21 40`);
const SLOW_TO_STOP = `trap 'sleep 1; exit 0' TERM; echo up; ${waitFor('never')}`;
const stopped = ['cancelled', 'evicted', 'drained', 'no-job', 'no-pod'].map((id) => job(id, SLOW_TO_STOP));

const spec = (spec) => ({ template: { spec } });
const OBSTACLES = {
  image: [{ image: 'missing:1' }, 'the image "missing:1" cannot be pulled'],
  room: [{ resources: { memory: '1Ti' } }, /cannot be scheduled: 0\/1 nodes .* Insufficient memory/],
  account: [{ serviceAccount: 'nobody' }, 'serviceaccount "nobody" not found'],
  secret: [spec({ containers: [{ name: 'main', envFrom: [{ secretRef: { name: 'db' } }] }] }), 'secret "db" not found'],
  volume: [spec({ volumes: [{ name: 'keys', secret: { secretName: 'keys' } }] }), 'secret "keys" not found'],
  quota: [{ connection: 'small' }, 'quota has no room for its pod: exceeded quota: none'],
};
const FAILURES = {
  exit: ['echo "KeyError: id"; exit 2', {}, '"sh" exited with code 2: KeyError: id'],
  name: ['', { image: 'Tools:1' }, 'the image "Tools:1" cannot be pulled (InvalidImageName)'],
  slow: ['', { image: 'missing:1', startTimeout: '2s' }, 'It was given 2s to start'],
  memory: [
    'exit 137',
    { resources: { memory: '64Mi' } },
    'ran out of memory (OOMKilled): it took more than its limit of 64Mi',
  ],
  init: [
    '',
    {
      template: {
        spec: { initContainers: [{ name: 'fetch', image: 'tools:1', command: sh('echo no model; exit 7') }] },
      },
    },
    'its init container "fetch" exited with code 7: no model',
  ],
  program: ['', { command: ['pyton'] }, /could not be started: .*"pyton"/],
  typo: ['', { template: { spec: { nodeSelecter: {} } } }, 'unknown field "spec.template.spec.nodeSelecter"'],
  cut: [`for n in $(seq 300); do ${say({ result: 12 })}; done`, {}, 'wrote 4096 bytes or more to TIDEGATE_OUTPUT'],
  line: [say({ reslt: 1 }), {}, 'TIDEGATE_OUTPUT line 1: unknown option "reslt"'],
  input: ['', { env: () => ({ A: 'x'.repeat(2 ** 20) }) }, 'its context and env are over the 1 MB'],
  elsewhere: [
    '',
    { namespace: 'default' },
    /denies ".*:tidegate-worker" these verbs in the namespace "default": create, get/,
  ],
  timeout: [SLOW_TO_STOP, { timeout: '3s' }, 'timeout of 3s'],
};

describe.concurrent('a pod', () => {
  beforeAll(async () => {
    await k.tenant('small');
    const quotas = '/api/v1/namespaces/small/resourcequotas';
    await k.call('POST', quotas, { metadata: { name: 'none' }, spec: { hard: { pods: 0 } } });
    await vi.waitUntil(async () => (await k.call('GET', `${quotas}/none`)).status.used, PATIENTLY);
  });
  const s = sharedStage([
    [pipeline, retried, sidecars, broken, stopped],
    job('patient', say({ skip: 'nothing new' }), { image: 'slow-registry:1' }),
    Object.entries(OBSTACLES).map(([id, [options]]) => job(id, '', options)),
    Object.entries(FAILURES).map(([id, [script, options]]) => job(id, script, options)),
  ]);
  const running = async (dag) => {
    const { id } = await s.tidegate.trigger(dag);
    await expect.poll(() => linesOf(s, dag, id)).toContain('up');
    return { id, pod: k.podsOf(dag)[0] };
  };

  test('reads its context and events, returns a result and emits, and has no secret in its Job', async () => {
    await s.tidegate.publish(orders, Array(30).fill({ extra: { rows: 2 } }));
    await expect.poll(() => s.tidegate.runs('pipeline')).toHaveLength(1);
    const [{ id }] = await s.tidegate.runs('pipeline');
    const { result, error } = await s.tidegate.wait('pipeline', id);
    expect(error).toBe(null);
    expect(result).toMatchObject({ first: '서울 $(DB) $$', text: '서울 $(DB) $$' });
    expect(result.secrets.map((text) => [...text].reverse().join(''))).toEqual([
      `postgres://app:${PASSWORD}@db/shop`,
      `--login=${PASSWORD}`,
    ]);
    expect(await linesOf(s, 'pipeline', id)).toContainEqual(expect.stringMatching(/^using .*\*{3}.* --login=\*{3}$/));
    expect(JSON.stringify(await s.tidegate.logs('pipeline', id))).not.toContain(PASSWORD);
    await expect.poll(() => s.tidegate.events(sales)).toMatchObject([{ extra: { rows: 60 } }]);
    const { jobs, pods } = await k.objectsOf('pipeline');
    expect(pods[0].spec.containers[0].resources).toEqual({
      requests: { cpu: '1', memory: '32Gi' },
      limits: { memory: '32Gi' },
    });
    expect(JSON.stringify([jobs, pods])).not.toContain(PASSWORD);
  });

  test.for(Object.keys(FAILURES))('names the cause and leaves nothing behind: %s', async (id) => {
    const { error, id: run } = await s.tidegate.trigger(id, { wait: true });
    expect(error).toMatch(FAILURES[id][2]);
    expect(JSON.stringify(await s.tidegate.logs(id, run))).not.toContain('at podError');
    expect(k.podsOf(id).filter(({ hasEnded }) => !hasEnded)).toEqual([]);
    await expect.poll(() => k.objectsOf(id)).toEqual(NOTHING);
  });

  test.for(Object.keys(OBSTACLES))('says what it waits for: %s', async (dag) => {
    const { id } = await s.tidegate.trigger(dag);
    const said = async () => (await s.tidegate.describeRun(dag, id)).tasks[0].waitingFor;
    await expect.poll(said).toMatch(OBSTACLES[dag][1]);
    await s.tidegate.cancel(dag, id);
  });

  test('is retried as a new Job with its saved state, as its policy says', async () => {
    expect((await s.tidegate.trigger(retried, { wait: true })).error).toContain('exited with code 4');
    expect(seen).toEqual([
      ['exit', 3],
      ['exit', 4],
    ]);
    expect(k.podsOf('retried')).toHaveLength(2);
  });

  test('waits for a registry that fails at first, and skips itself', async () => {
    const { id } = await s.tidegate.trigger('patient', { wait: true });
    expect((await s.tidegate.describeRun('patient', id)).tasks).toMatchObject([
      { state: 'skipped', message: 'nothing new' },
    ]);
  });

  test('ends although its sidecars do not', async () => {
    expect(await s.tidegate.trigger(sidecars, { wait: true })).toMatchObject({ result: 'done' });
    await expect.poll(() => k.objectsOf('sidecars')).toEqual(NOTHING);
  });

  test('shows each line once when its log stream breaks', async () => {
    const { id } = await s.tidegate.trigger(broken);
    await expect.poll(() => linesOf(s, 'broken', id)).toContain('20');
    k.kubelet.breakLogs(k.podsOf('broken')[0]);
    open('broken');
    await s.tidegate.wait(broken, id);
    expect((await linesOf(s, 'broken', id)).slice(1)).toEqual(Array.from({ length: 40 }, (_, n) => `${n + 1}`));
  });

  test('is gone when its cancelled run ends', async () => {
    const { id } = await running('cancelled');
    await s.tidegate.cancel('cancelled', id);
    await s.tidegate.wait('cancelled', id);
    expect(await k.objectsOf('cancelled')).toMatchObject({ jobs: [], pods: [] });
  });

  const podPath = ({ metadata }) => `/api/v1/namespaces/jobs/pods/${metadata.name}`;
  const jobPath = ({ metadata }) => `/apis/batch/v1/namespaces/jobs/jobs/${metadata.ownerReferences[0].name}`;
  const eviction = ({ metadata: { name } }) => ({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
  test.for([
    ['evicted', (pod) => pod.evict('The node was low on memory.'), 'was evicted: The node was low on memory'],
    ['drained', (pod) => k.call('POST', `${podPath(pod)}/eviction`, eviction(pod)), 'was evicted: Eviction API'],
    ['no-job', (pod) => k.call('DELETE', `${jobPath(pod)}?propagationPolicy=Foreground`), 'somebody deleted its'],
    ['no-pod', (pod) => k.call('DELETE', podPath(pod)), 'somebody deleted its pod'],
  ])('fails and runs no second time, even if it then exits with 0: %s', async ([dag, disrupt, message]) => {
    const { id, pod } = await running(dag);
    await disrupt(pod);
    expect((await s.tidegate.wait(dag, id)).error).toContain(message);
    expect(k.podsOf(dag)).toMatchObject([{ hasEnded: true }]);
  });
});

test("the manual's role has no verb that those tasks did not use", () => {
  const { rules } = manifestOf('docs/guides/kubernetes.md').find(({ kind }) => kind === 'Role');
  const granted = rules.flatMap(({ resources, verbs }) =>
    resources.flatMap((each) => verbs.map((verb) => `${verb} ${each}`)),
  );
  expect([...new Set(main.proxy.requests.filter(Boolean))].sort()).toEqual(granted.sort());
});

const WIDGETS = '/apis/example.com/v1/namespaces/widgets/widgets';
const widget = (id, options = {}, more = {}) =>
  dag(id, {}, (d) =>
    d.resource('make', {
      connection: 'widgets',
      manifest: { apiVersion: 'example.com/v1', kind: 'Widget', spec: { size: 3 }, ...more },
      successCondition: 'status.conditions.Ready == True',
      failureCondition: 'status.phase in (Failed, Error)',
      ...options,
    }),
  );
const status = (code, fields) => JSON.stringify({ kind: 'Status', status: 'Failure', code, ...fields });

describe.concurrent('beside the happy path', () => {
  beforeAll(async () => {
    await k.tenant('widgets', () => [
      { apiGroups: ['example.com'], resources: ['widgets'], verbs: ['create', 'get', 'delete', 'list', 'watch'] },
    ]);
    await k.call('POST', WIDGETS, { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'taken' } });
  });
  const gated = (id) => job(id, `echo up; ${waitFor(id)}; ${say({ result: 1 })}`, { connection: id });
  const leak = async (ctx) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    data: { url: (await ctx.connection('warehouse')).url },
  });
  const s = sharedStage([
    ['stormy', 'expiring', 'expired', 'lacking', 'blind', 'untrusted'].map(gated),
    dag('crowd', {}, (d) =>
      d.pod('job', { image: 'idle', map: Array.from({ length: 12 }, (_, n) => n), connection: 'crowd' }),
    ),
    [
      widget('ready'),
      widget('unwanted'),
      widget('again', { retries: 1, retryDelay: 0 }, { metadata: { name: 'fixed' } }),
    ],
    [widget('taken', {}, { metadata: { name: 'taken' } }), widget('unknown', {}, { kind: 'Widgit' })],
    [widget('leak', { manifest: leak }), widget('denied', { connection: 'jobs' })],
  ]);
  const widgetsOf = async (dag) => (await k.call('GET', `${WIDGETS}?labelSelector=tidegate/dag=${dag}`)).items;
  const setStatus = async (dag, status) => {
    await expect.poll(async () => (await widgetsOf(dag)).filter((each) => !each.status)).toHaveLength(1);
    const [{ metadata }] = await widgetsOf(dag);
    await k.call('PATCH', `${WIDGETS}/${metadata.name}`, { status });
    return metadata;
  };

  test('a pod runs once through a 429, a lost answer, an empty one, a 410 and cut connections', async () => {
    const { proxy } = await k.tenant('stormy');
    const gone = `{"type":"ERROR","object":${status(410, { reason: 'Expired' })}}\n`;
    const faults = {
      'create jobs': [
        ({ response }) => response.writeHead(429, { 'retry-after': '1' }).end('Too many requests'),
        ({ response, forward }) => forward(() => response.destroy()),
      ],
      'create secrets': [({ response, forward }) => forward(() => response.writeHead(503).end())],
      'list jobs': [({ response }) => response.end()],
      'watch pods': [({ response }) => response.end(gone)],
    };
    proxy.spoil = (request) => {
      const fault = faults[request.verb]?.shift();
      fault?.(request);
      return fault;
    };
    const { id } = await s.tidegate.trigger('stormy');
    await expect.poll(() => linesOf(s, 'stormy', id)).toContain('up');
    proxy.cut();
    open('stormy');
    expect(await s.tidegate.wait('stormy', id)).toMatchObject({ result: 1 });
    expect(Object.values(faults).flat()).toEqual([]);
    expect(k.podsOf('stormy')).toHaveLength(1);
    expect((await linesOf(s, 'stormy', id)).slice(1)).toEqual(['up']);
  });

  test('a running pod outlasts a token that stops working', async () => {
    const { proxy, signIn } = await k.tenant('expiring');
    const { id } = await s.tidegate.trigger('expiring');
    await expect.poll(() => linesOf(s, 'expiring', id)).toContain('up');
    const accounts = '/api/v1/namespaces/expiring/serviceaccounts';
    proxy.spoil = ({ response }) => response.writeHead(401).end(status(401, { reason: 'Unauthorized' }));
    proxy.cut();
    await expect.poll(async () => (await linesOf(s, 'expiring', id)).join()).toContain('Its token may have expired');
    await signIn({ token: (await k.call('POST', `${accounts}/tidegate-worker/token`, { spec: {} })).status.token });
    proxy.spoil = undefined;
    open('expiring');
    expect(await s.tidegate.wait('expiring', id)).toMatchObject({ result: 1 });
    expect(k.podsOf('expiring')).toHaveLength(1);
  });

  test('a bad token, an unknown certificate or a missing verb starts nothing', async () => {
    await (await k.tenant('expired')).signIn({ token: 'no-longer-valid' });
    await k.tenant('lacking', (rules) =>
      rules.map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => verb !== 'delete') })),
    );
    vi.stubEnv('TIDEGATE_CONN_UNTRUSTED', k.server.replace('//', '//:some-token@'));
    const errorOf = async (dag) => (await s.tidegate.trigger(dag, { wait: true })).error;
    expect(await errorOf('expired')).toContain("does not accept the worker's credentials");
    expect(await errorOf('lacking')).toContain('in the namespace "lacking": delete on jobs.batch. Add them');
    expect(await errorOf('untrusted')).toContain('is not trusted: self-signed certificate');
    expect(await Promise.all(['expired', 'lacking'].map(k.objectsOf))).toEqual([NOTHING, NOTHING]);
  });

  test('a pod whose log may not be read still runs, and says which verb is missing', async () => {
    await k.tenant('blind', (rules) => rules.filter(({ resources }) => !resources.includes('pods/log')));
    open('blind');
    const { id, result } = await s.tidegate.trigger('blind', { wait: true });
    expect(result).toBe(1);
    expect((await linesOf(s, 'blind', id)).join()).toContain('Add the verb "get" on "pods/log" to its role');
  });

  test('pods that wait share one watch of each kind', async () => {
    const { proxy } = await k.tenant('crowd');
    const { id } = await s.tidegate.trigger('crowd');
    await expect.poll(() => proxy.open('get pods/log')).toHaveLength(12);
    await expect
      .poll(() => ['jobs', 'pods', 'events'].map((kind) => proxy.open(`watch ${kind}`).length))
      .toEqual([1, 1, 0]);
    for (const pod of k.podsOf('crowd')) pod.release();
    expect((await s.tidegate.wait('crowd', id)).error).toBe(null);
    await expect.poll(() => proxy.open('watch pods')).toEqual([]);
  });

  test('a pod runs once, whether its worker goes while it runs or just after it is deleted', async () => {
    const { proxy } = await k.tenant('lost');
    const script = `seq 1 3; ${waitFor('lost')}; seq 4 6; ${say({ emit: 'sales' })}; ${say({ result: 1 })}`;
    const own = await stage([job('lost', script, { connection: 'lost', outlets: [sales] })]);
    const { id } = await own.tidegate.trigger('lost');
    await expect.poll(() => linesOf(own, 'lost', id)).toContain('3');
    await own.stopWorkers();
    open('lost');
    await expect.poll(() => k.podsOf('lost')[0].hasEnded).toBe(true);
    proxy.spoil = ({ verb, forward }) => verb === 'delete jobs' && (forward(() => {}) ?? true);
    await own.startWorker();
    await expect.poll(() => k.objectsOf('lost')).toEqual(NOTHING);
    await own.stopWorkers();
    proxy.spoil = undefined;
    await own.startWorker();
    expect(await own.tidegate.wait('lost', id)).toMatchObject({ result: 1 });
    expect(k.podsOf('lost')).toHaveLength(1);
    expect((await linesOf(own, 'lost', id)).filter((line) => /^\d$/.test(line))).toEqual([...'123456']);
    await expect.poll(() => own.tidegate.events(sales)).toHaveLength(1);
  });

  /** The pod's main container succeeds, and its timeout then passes, while no worker is there. */
  async function succeedUnseen(dag) {
    const template = { spec: { containers: [{ name: 'proxy', image: 'idle' }] } };
    const own = await stage([job(dag, `${waitFor(dag)}; ${say({ result: 1 })}`, { template, timeout: '15s' })]);
    const { id } = await own.tidegate.trigger(dag);
    await expect.poll(async () => (await own.tidegate.describeRun(dag, id)).tasks[0]?.state).toBe('deferred');
    await own.stopWorkers();
    open(dag);
    const mainOfPod = async () =>
      (await k.objectsOf(dag)).pods[0]?.status.containerStatuses?.find(({ name }) => name === 'main');
    await expect.poll(async () => (await mainOfPod())?.state.terminated?.exitCode).toBe(0);
    const run = own.temporal.workflow.getHandle(`run:${dag}:${id}`);
    const hasFired = async () => (await run.fetchHistory()).events.some((event) => event.timerFiredEventAttributes);
    await expect.poll(hasFired).toBe(true);
    return { own, id, run };
  }

  test('a pod that succeeds beside its sidecar while no worker is there does not time out', async () => {
    const { own, id } = await succeedUnseen('unseen');
    await own.startWorker();
    expect(await own.tidegate.wait('unseen', id)).toMatchObject({ state: 'success', result: 1 });
    await expect.poll(() => k.objectsOf('unseen')).toEqual(NOTHING);
  });

  test('a cancel that comes on top of that timeout still stops the sidecar', async () => {
    const { own, id, run } = await succeedUnseen('dropped');
    await run.cancel();
    await own.startWorker();
    expect(await own.tidegate.wait('dropped', id)).toMatchObject({ state: 'cancelled' });
    expect(await k.objectsOf('dropped')).toEqual(NOTHING);
  });

  test('a resource is waited for, and stays', async () => {
    const { id } = await s.tidegate.trigger('ready');
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    const { name, uid } = await setStatus('ready', status);
    expect((await s.tidegate.wait('ready', id)).result).toEqual({ name, namespace: 'widgets', uid, status });
    expect(await widgetsOf('ready')).toMatchObject([{ spec: { size: 3 } }]);
  });

  test('a resource with a fixed name is replaced by a retry, and its failure is named', async () => {
    const { id } = await s.tidegate.trigger('again');
    const first = await setStatus('again', { phase: 'Error' });
    const second = await setStatus('again', { phase: 'Failed', message: 'no disk' });
    expect(second.uid).not.toBe(first.uid);
    expect((await s.tidegate.wait('again', id)).error).toContain('has failed: status.phase is "Failed" (no disk)');
  });

  test('a resource is gone when its cancelled run ends', async () => {
    const { id } = await s.tidegate.trigger('unwanted');
    await expect.poll(() => widgetsOf('unwanted')).toHaveLength(1);
    await s.tidegate.cancel('unwanted', id);
    await s.tidegate.wait('unwanted', id);
    expect(await widgetsOf('unwanted')).toEqual([]);
  });

  test.for([
    ['taken', "exists already, and is not this task's"],
    ['unknown', 'no kind "Widgit" in "example.com/v1". Did you mean "Widget"?'],
    ['leak', 'manifest.data.url holds a secret'],
    ['denied', 'create, get, delete, list, watch on widgets.example.com'],
  ])('a resource is refused: %s', async ([dag, message]) => {
    expect((await s.tidegate.trigger(dag, { wait: true })).error).toContain(message);
    expect((await k.call('GET', `${WIDGETS}/taken`)).metadata.deletionTimestamp).toBeUndefined();
  });

  test("the API server takes the manual's manifest for Tidegate itself, with no warning", async () => {
    await k.call('POST', '/api/v1/namespaces', { metadata: { name: 'shop' } });
    const objects = manifestOf('docs/operations/containers.md');
    expect(objects.map(({ kind }) => kind)).toEqual(['StatefulSet', 'Job', 'Deployment', 'Service']);
    for (const object of objects) {
      const response = await k.open('POST', `${pathOf(object, 'shop')}?fieldValidation=Strict`, object);
      expect([object.kind, response.resume().statusCode, response.headers.warning]).toEqual([
        object.kind,
        201,
        undefined,
      ]);
    }
  });
});
