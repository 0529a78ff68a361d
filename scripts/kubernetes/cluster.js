// Starts Kubernetes' real control plane on loopback, for the tests and the benchmark. Only the kubelet is a stand-in.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { LOOPBACK } from '../../dist/dev/ports.js';
import { freePorts } from '../free-ports.js';
import { installed } from '../install.js';
import { startKubelet } from './kubelet.js';

const TIME_TO_START = 180_000;
const CONTROLLERS = ['job', 'serviceaccount', 'garbagecollector', 'resourcequota', 'ttl-after-finished'];

/** The folder of the control plane's programs, which are installed if need be. */
export async function kubernetesTools() {
  return join(await installed('kubernetes', { conda: ['kubernetes-server=1.34', 'etcd'] }), 'bin');
}

/** `definitions` are custom resources. The garbage collector would take 30 s to find one that came later. */
export async function startCluster(definitions = []) {
  const bin = await kubernetesTools();
  const folder = await mkdtemp(join(tmpdir(), 'tidegate-kubernetes-'));
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.on('exit', remove);
  const [etcdPort, peerPort, port] = await freePorts(3);
  const [etcd, server, token] = [`http://${LOOPBACK}:${etcdPort}`, `https://${LOOPBACK}:${port}`, randomUUID()];
  const certificate = join(folder, 'certs/apiserver.crt');
  const children = [];
  const start = (program, flags) => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const options = { cwd: folder, extendEnv: false, env: { GOGC: '400' }, buffer: false, stdout: 'ignore' };
    const child = execa(join(bin, program), args, { ...options, reject: false, killSignal: 'SIGKILL' });
    const entry = { program, child, said: '' };
    child.stderr.on('data', (more) => (entry.said = (entry.said + more).slice(-2000)));
    children.push(entry);
  };
  const until = async (isReady) => {
    for (const deadline = Date.now() + TIME_TO_START; !(await isReady().catch(() => false)); await sleep(100)) {
      const ended = children.find(({ child }) => child.exitCode !== null);
      const { program, said } = ended ?? children.at(-1);
      if (ended || Date.now() > deadline) throw new Error(`${program} did not start: ${said}`);
    }
  };

  let agent;
  let kubelet;
  /** A call as the administrator. It resolves with the response, whose body is not yet read. */
  const open = async (method, path, body) => {
    agent ??= new Agent({ ca: await readFile(certificate), keepAlive: true });
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    return new Promise((resolve, reject) => {
      request(server + path, { method, agent, headers }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  };
  const call = async (method, path, body) => {
    const response = await open(method, path, body);
    const answer = await text(response);
    const status = response.statusCode;
    if (status >= 300) throw Object.assign(new Error(`${method} ${path}: ${answer}`), { status });
    return answer.startsWith('{') ? JSON.parse(answer) : answer;
  };
  /** Writes a kubeconfig with one context, and gives its path. */
  const kubeconfig = async (name, user, { namespace, cluster } = {}) => {
    const path = join(folder, `${name}.kubeconfig`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: { server, 'certificate-authority': certificate, ...cluster } }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name, namespace } }],
      'current-context': name,
    };
    await writeFile(path, JSON.stringify(config));
    return path;
  };
  const stop = async () => {
    await kubelet?.stop();
    agent?.destroy();
    for (const { child } of children) child.kill();
    await Promise.all(children.map(({ child }) => child));
    process.off('exit', remove);
    remove();
  };

  try {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    await writeFile(join(folder, 'sa.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
    await writeFile(join(folder, 'tokens.csv'), `${token},admin,1,system:masters\n`);
    start('etcd', {
      'data-dir': 'etcd',
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': `http://${LOOPBACK}:${peerPort}`,
      'unsafe-no-fsync': true,
    });
    start('kube-apiserver', {
      'etcd-servers': etcd,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'cert-dir': 'certs',
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'service-account-issuer': server,
      'service-account-key-file': 'sa.key',
      'service-account-signing-key-file': 'sa.key',
      'service-cluster-ip-range': '10.0.0.0/24',
      'kubelet-preferred-address-types': 'InternalIP',
      // No controller here would take the taint off a new node.
      'disable-admission-plugins': 'TaintNodesByCondition',
      // This etcd is too old to keep the cache fresh.
      'watch-cache': false,
    });
    await until(async () => {
      // The certificate is written while the server starts.
      agent = undefined;
      return call('GET', '/readyz');
    });
    for (const each of definitions) await call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', each);
    const admin = await kubeconfig('admin', { token });
    const common = { kubeconfig: admin, 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 200 };
    start('kube-scheduler', common);
    start('kube-controller-manager', { ...common, controllers: CONTROLLERS.join(',') });
    const tls = { cert: await readFile(certificate), key: await readFile(join(folder, 'certs/apiserver.key')) };
    kubelet = await startKubelet({ open, call }, folder, tls);
    await until(() => call('GET', '/api/v1/namespaces/default/serviceaccounts/default'));
    return { server, folder, tls, admin, open, call, kubeconfig, kubelet, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
