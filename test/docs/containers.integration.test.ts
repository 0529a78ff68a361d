import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { newNamespace } from '../support/stage.js';
import { onTestFinished } from '../support/this-test.js';
import { documentsIn, readPage } from './pages.js';
import { projectOf, samples } from './samples.js';

const [dockerfile, manifest] = readPage('docs/operations/containers.md').blocks;
const pods = Object.fromEntries(
  documentsIn(manifest)
    .flatMap(({ spec }) => spec.template?.spec ?? [])
    .map((pod) => [pod.containers[0].name, pod]),
);
const program = JSON.parse(/^ENTRYPOINT (.*)/m.exec(dockerfile.code)[1]).at(-1);
const SECRET = 'a-secret-for-the-test';

const { folder, remove } = projectOf(samples.slice(0, 1));
afterAll(remove);

/** Runs a pod's container as a process: on loopback and a free port, and with a folder for each volume. */
function start({ containers: [{ args, envFrom, volumeMounts = [], readinessProbe }] }, secrets) {
  const local = new Map([
    ['0.0.0.0', '127.0.0.1'],
    [String(readinessProbe?.httpGet.port), '0'],
    ...volumeMounts.map(({ name, mountPath }) => [mountPath, join(folder, name)]),
  ]);
  const env = Object.assign({ PATH: process.env.PATH }, ...envFrom.map(({ secretRef }) => secrets[secretRef.name]));
  const words = args.map((word) => local.get(word) ?? word);
  const child = execa(join(folder, program), words, {
    cwd: folder,
    env,
    extendEnv: false,
    reject: false,
    forceKillAfterDelay: 60_000,
  });
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await child;
  });
  return child;
}

/** Waits for a container's ready line and for its probes, and gives its address. */
async function probed(child, { containers: [{ livenessProbe, readinessProbe }] }) {
  let output = '';
  child.stdout.on('data', (text) => {
    output += text;
  });
  await expect.poll(() => output).toMatch(/ ready"/);
  const [origin] = /http:\/\/127\.0\.0\.1:\d+/.exec(output);
  expect(livenessProbe.httpGet.port).toBe(readinessProbe.httpGet.port);
  for (const { httpGet } of [livenessProbe, readinessProbe]) {
    await expect.poll(async () => (await fetch(origin + httpGet.path)).status).toBe(200);
  }
  return origin;
}

test("the image's check passes", async () => {
  const [, command] = new RegExp(`^RUN (${program} .*)`, 'm').exec(dockerfile.code);
  const checked = await execa('sh', ['-c', command], { cwd: folder, reject: false });
  expect(checked).toMatchObject({ stdout: expect.stringContaining('daily-sales'), exitCode: 0 });
});

test("a worker's pod outlasts its drain by 15 seconds", () => {
  const { terminationGracePeriodSeconds, containers } = pods.worker;
  const [, drain] = /--drain (\d+)s/.exec(containers[0].args.join(' '));
  expect(terminationGracePeriodSeconds).toBeGreaterThanOrEqual(Number(drain) + 15);
});

test("the manifest's containers run the README's pipeline, pass their probes and stop on SIGTERM", async () => {
  const { address, namespace } = await newNamespace();
  const secrets = {
    tidegate: { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace },
    'tidegate-http': { TIDEGATE_TOKENS: `publish:shop:${SECRET}` },
  };
  const [worker, serve, deploy] = [pods.worker, pods.serve, pods.deploy].map((pod) => start(pod, secrets));
  const [origin] = await Promise.all([probed(serve, pods.serve), probed(worker, pods.worker)]);
  expect(await deploy).toMatchObject({ stderr: '', exitCode: 0 });

  const tidegate = await connect({ address, namespace });
  onTestFinished(() => tidegate.close());
  const post = async (asset, body) => {
    const request = { method: 'POST', headers: { authorization: `Bearer ${SECRET}` }, body: JSON.stringify(body) };
    expect((await fetch(`${origin}/webhook/${asset}`, request)).status).toBe(200);
  };
  await post('orders', [{ rows: 12 }, { rows: 30 }]);
  await post('products', {});
  await expect.poll(() => tidegate.events('sales')).toMatchObject([{ extra: { total: 42 } }]);

  for (const child of [worker, serve]) child.kill('SIGTERM');
  expect(await Promise.all([worker, serve])).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
});
