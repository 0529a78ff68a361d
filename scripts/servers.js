// Gets and starts the servers that the tests and the benchmark watch. As a script, it only gets them, and Python's tools.
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import which from 'which';
import { LOOPBACK } from '../dist/dev/ports.js';
import { findAirflow } from './airflow/install.js';
import { dbtTools } from './dbt-tools.js';
import { freePorts } from './free-ports.js';
import { installed } from './install.js';
import { findKafkaClient } from './kafka-client.js';
import { kubernetesTools } from './kubernetes/cluster.js';
import { pythonTools } from './python-tools.js';

const TIME_TO_START = 60_000;
const MOCK_KAFKA = fileURLToPath(new URL('mock-kafka.js', import.meta.url));

export const S3_CREDENTIALS = { accessKeyId: 'test', secretAccessKey: 'testsecret' };

const SEAWEED_PORTS = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);

function seaweedArgs(port, folder, morePorts) {
  const flags = {
    ...Object.fromEntries([port, ...morePorts].map((free, n) => [SEAWEED_PORTS[n], free])),
    dir: folder,
    ip: LOOPBACK,
    'ip.bind': LOOPBACK,
    'master.telemetry': false,
    // A master that expects peers waits for an election before it takes a write.
    'master.peers': 'none',
    // Each bucket takes several volumes of its own.
    'volume.max': 1000,
    'master.volumeSizeLimitMB': 64,
    'volume.minFreeSpace': '64MiB',
    'filer.localSocket': join(folder, 'filer.sock'),
    s3: true,
    's3.localSocket': join(folder, 's3.sock'),
    's3.port.iceberg': 0,
  };
  return ['server', ...Object.entries(flags).map(([flag, value]) => `-${flag}=${value}`)];
}

/** SeaweedFS takes one write soon after it listens, and then stalls the next for some seconds. */
async function takesWrites(port) {
  const { S3 } = await import('@aws-sdk/client-s3');
  const place = { endpoint: `http://${LOOPBACK}:${port}`, region: 'us-east-1', forcePathStyle: true };
  const client = new S3({ ...place, credentials: S3_CREDENTIALS, defaultsMode: 'standard', maxAttempts: 1 });
  const [Bucket, sending] = [`ready-${Date.now()}`, { abortSignal: AbortSignal.timeout(TIME_TO_START / 2) }];
  try {
    await client.createBucket({ Bucket }, sending);
    for (const Key of ['a', 'b', 'c']) await client.putObject({ Bucket, Key, Body: Buffer.alloc(4096) }, sending);
    return true;
  } catch {
    return false;
  } finally {
    client.destroy();
  }
}

const SERVERS = {
  redis: {
    program: 'redis-server',
    conda: 'redis-server',
    args: (port, folder) => ['--bind', LOOPBACK, '--port', port, '--save', '', '--dir', folder],
  },
  nats: {
    program: 'nats-server',
    debian: 'nats-server',
    args: (port, folder) => ['-a', LOOPBACK, '-p', port, '-js', '-sd', folder],
  },
  moto: { program: 'moto_server', conda: 'moto', check: ['--help'], args: (port) => ['-H', LOOPBACK, '-p', port] },
  s3: {
    program: 'weed',
    conda: 'seaweedfs',
    ports: SEAWEED_PORTS.length,
    args: seaweedArgs,
    env: { AWS_ACCESS_KEY_ID: S3_CREDENTIALS.accessKeyId, AWS_SECRET_ACCESS_KEY: S3_CREDENTIALS.secretAccessKey },
    isReady: takesWrites,
    // It has no flag for where these sockets go.
    litter: (ports) =>
      SEAWEED_PORTS.flatMap((flag, n) =>
        flag.endsWith('grpc') ? [`/tmp/seaweedfs-${flag.split('.')[0]}-grpc-${ports[n]}.sock`] : [],
      ),
  },
  kafka: { args: () => [MOCK_KAFKA], printsPort: true },
};

async function find(name) {
  // Only CI builds it unasked, since that takes a compiler and most of a minute.
  if (name === 'kafka') return findKafkaClient({ mayBuild: process.env.CI === 'true' });
  const { program, check, conda, debian } = SERVERS[name];
  const own = await which(program, { nothrow: true });
  if (own && !(check && (await execa(own, check, { reject: false })).failed)) return own;
  try {
    const prefix = await installed(name, { conda, debian });
    const bins = ['bin', 'usr/bin', 'usr/sbin'].map((bin) => join(prefix, bin));
    return await which(program, { path: bins.join(delimiter) });
  } catch (cause) {
    const remedy = `Put ${program} on PATH, from ${conda ? `conda-forge's ${conda}` : `Debian's ${debian}`}.`;
    throw new Error(`The ${name} server could not be installed (${cause.shortMessage ?? cause}). ${remedy}`, { cause });
  }
}

const found = new Map();

/** The path of a server's program, or of Kafka's client: from PATH or our cache, where it is installed if need be. */
export function findServer(name) {
  if (!found.has(name)) found.set(name, find(name));
  return found.get(name);
}

function isListening(port) {
  return new Promise((answer) => {
    const socket = connect(port, LOOPBACK, () => socket.destroy() && answer(true)).on('error', () => answer(false));
  });
}

/** Starts `redis`, `nats`, `moto`, `s3` (SeaweedFS) or `kafka` on a free loopback port. */
export async function startServer(name, more = []) {
  const { args, env, printsPort, ports = 1, isReady = isListening, litter = () => [] } = SERVERS[name];
  const path = await findServer(name);
  // The mock cluster is a part of the client.
  const [program, ...last] = name === 'kafka' ? [process.execPath, path] : [path];
  const folder = await mkdtemp(join(tmpdir(), `tidegate-${name}-`));
  const [first, ...morePorts] = await freePorts(ports);
  const remove = () => {
    for (const path of [folder, ...litter([first, ...morePorts])])
      rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  };
  process.on('exit', remove);
  const child = execa(program, [...args(String(first), folder, morePorts), ...last, ...more], {
    env,
    buffer: false,
    reject: false,
    killSignal: 'SIGKILL',
  });
  let said = '';
  let port = printsPort ? undefined : first;
  for (const output of [child.stdout, child.stderr]) output.on('data', (text) => (said = (said + text).slice(-2000)));
  if (printsPort) child.stdout.once('data', (text) => (port = Number.parseInt(text, 10)));
  const stop = async () => {
    child.kill();
    await child;
    process.off('exit', remove);
    remove();
  };
  for (const deadline = Date.now() + TIME_TO_START; !(port && (await isReady(port))); await sleep(25)) {
    if (child.exitCode === null && Date.now() < deadline) continue;
    await stop();
    throw new Error(`The ${name} server did not start: ${said}`);
  }
  return { port, stop };
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  await Promise.all([
    ...Object.keys(SERVERS).map(findServer),
    pythonTools(),
    dbtTools(),
    findAirflow(),
    kubernetesTools(),
  ]);
