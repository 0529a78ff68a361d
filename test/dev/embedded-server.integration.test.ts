import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { afterEach, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { type EmbeddedServer, type ServerOptions, startServer } from '../../src/dev/embedded-server.js';
import { holdPort } from '../../src/dev/ports.js';
import { findTemporalCli } from '../../src/dev/temporal-cli.js';
import { onTestFinished } from '../support/this-test.js';

const throughOutages = { timeout: 30_000 };
let folder: string;

beforeAll(async () => void (await findTemporalCli()), 600_000);
beforeEach(async () => {
  const made = await mkdtemp(join(tmpdir(), 'tidegate-server-'));
  folder = made;
  onTestFinished(() => rm(made, { recursive: true, force: true }));
});
afterEach(() => void vi.unstubAllEnvs());

async function start(options: ServerOptions = {}): Promise<EmbeddedServer> {
  const server = await startServer({ uiPort: false, ...options });
  onTestFinished(server.stop);
  return server;
}

async function clientOf({ address }: { address: string }): Promise<Client> {
  const connection = await Connection.connect({ address });
  onTestFinished(() => connection.close());
  return new Client({ connection });
}

async function script(name: string, body: string): Promise<string> {
  const path = join(folder, name);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
  return path;
}

async function isPortFree(port: number): Promise<boolean> {
  const held = await holdPort(port).catch(() => undefined);
  await held?.release();
  return held !== undefined;
}

const portOf = (address: string) => Number(address.split(':').at(-1));
const failure = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

describe('the embedded server', { timeout: 90_000 }, () => {
  it('serves its namespace, with 30 days of retention, and the Web UI', async () => {
    const server = await start({ uiPort: 0 });
    const { config } = await (await clientOf(server)).workflowService.describeNamespace({ namespace: 'default' });
    expect(Number(config?.workflowExecutionRetentionTtl?.seconds)).toBe(30 * 86_400);
    expect((await fetch(`${server.uiUrl}/api/v1/namespaces`)).status).toBe(200);
    await server.stop();
    expect(() => process.kill(server.pid, 0)).toThrow();
  });

  it('keeps its data, in WAL mode, across a crash', async () => {
    const first = await start({ dataDir: folder });
    await (await clientOf(first)).workflow.start('kept', { workflowId: 'kept', taskQueue: 'nobody' });
    expect(existsSync(join(folder, 'temporal.db-wal'))).toBe(true);
    process.kill(first.pid, 'SIGKILL');
    await first.exited;
    const client = await clientOf(await start({ dataDir: folder, port: portOf(first.address) }));
    expect((await client.workflow.getHandle('kept').describe()).status.name).toBe('RUNNING');
  });

  it("ignores the user's Temporal settings", async () => {
    const unused = await holdPort(0);
    onTestFinished(unused.release);
    vi.stubEnv('TEMPORAL_ADDRESS', `127.0.0.1:${unused.port}`);
    vi.stubEnv('TEMPORAL_NAMESPACE', 'theirs');
    vi.stubEnv('TEMPORAL_PROFILE', 'missing');
    const { namespaces } = await (await clientOf(await start())).workflowService.listNamespaces({});
    expect(namespaces.map((each) => each.namespaceInfo?.name).sort()).toEqual(['default', 'temporal-system']);
  });

  it.each([
    ['port', /is in use.* --port/],
    ['uiPort', /is in use.* --ui-port/],
  ])('says so when its %s is in use', async (option, message) => {
    const taken = await holdPort(0);
    onTestFinished(taken.release);
    await expect(start({ [option]: taken.port, dataDir: folder })).rejects.toMatchObject(failure('conflict', message));
    expect(await readdir(folder)).toEqual([]);
  });

  it('refuses ports that cannot work', async () => {
    await expect(start({ port: 70_000 })).rejects.toMatchObject(failure('invalid', /--port must be/));
    await expect(start({ port: 4000, uiPort: 4000 })).rejects.toMatchObject(failure('invalid', /cannot share/));
  });

  it('refuses a second server on the same data', async () => {
    await start({ dataDir: folder });
    await expect(start({ dataDir: folder })).rejects.toMatchObject(failure('conflict', /is running a server/));
  });

  it('gives the reason when the server dies at start', async () => {
    await writeFile(join(folder, 'temporal.db'), 'no database '.repeat(1000));
    await expect(start({ dataDir: folder })).rejects.toMatchObject(failure('no-server', /not a database.*move it/));
    vi.stubEnv('TEMPORAL_CLI', await script('silent', 'exit 3'));
    await expect(start()).rejects.toMatchObject(failure('no-server', /without saying why/));
  });

  const PANIC = `echo 'panic: no luck' >&2; yes 'main.go:18 +0x8e' | head -n 2000 >&2; exit 2`;

  it('finds the reason above a long stack trace', async () => {
    vi.stubEnv('TEMPORAL_CLI', await script('panics', PANIC));
    await expect(start()).rejects.toMatchObject(failure('no-server', /did not start \(panic: no luck\)/));
  });

  it('starts a server again that died on its first try', async () => {
    const body = `[ -e "$0.tried" ] && exec "${await findTemporalCli()}" "$@"; touch "$0.tried"; ${PANIC}`;
    vi.stubEnv('TEMPORAL_CLI', await script('panics-once', body));
    const client = await clientOf(await start({ dataDir: join(folder, 'data') }));
    expect(await client.workflow.count()).toMatchObject({ count: 0 });
  });

  it('survives Ctrl-C, dies with a killed owner, and leaves no lock in the way', async () => {
    const owner = spawn(process.execPath, [fileURLToPath(new URL('server-owner.js', import.meta.url)), folder], {
      detached: true,
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    onTestFinished(() => void owner.kill('SIGKILL'));
    const [address] = await once(owner, 'message');

    // A terminal signals the whole process group.
    process.kill(-Number(owner.pid), 'SIGINT');
    await once(owner, 'message');
    await (await clientOf({ address })).workflow.start('alive', { workflowId: 'alive', taskQueue: 'nobody' });

    owner.kill('SIGKILL');
    await expect.poll(() => isPortFree(portOf(address)), throughOutages).toBe(true);
    await start({ dataDir: folder });
  });
});

describe('finding the Temporal CLI', throughOutages, () => {
  beforeEach(() => {
    vi.stubEnv('TEMPORAL_CLI', '');
    vi.stubEnv('PATH', join(folder, 'bin'));
    vi.stubEnv('XDG_CACHE_HOME', join(folder, 'cache'));
  });

  it('prefers TEMPORAL_CLI to PATH, and PATH to the cache', async () => {
    const cached = await script('cache/tidegate/temporal', '');
    expect(await findTemporalCli()).toBe(cached);
    const onPath = await script('bin/temporal', '');
    expect(await findTemporalCli()).toBe(onPath);
    vi.stubEnv('TEMPORAL_CLI', await script('mine', ''));
    expect(await findTemporalCli()).toBe(join(folder, 'mine'));
  });

  it('takes no program from the current folder for an empty entry of PATH', async () => {
    await script('temporal', '');
    const cached = await script('cache/tidegate/temporal', '');
    const before = process.cwd();
    process.chdir(folder);
    try {
      for (const path of ['', `:${join(folder, 'bin')}`]) {
        vi.stubEnv('PATH', path);
        expect(await findTemporalCli()).toBe(cached);
      }
    } finally {
      process.chdir(before);
    }
  });

  it('does not fall back from a bad TEMPORAL_CLI', async () => {
    await script('bin/temporal', '');
    vi.stubEnv('TEMPORAL_CLI', folder);
    await expect(findTemporalCli()).rejects.toMatchObject(failure('invalid', /^TEMPORAL_CLI is .* not a program/));
  });

  it('installs once when two callers need it at the same time', async () => {
    const install = 'while [ "$1" != -p ]; do shift; done; mkdir -p "$2/bin"; cp "$0" "$2/bin/temporal"';
    await script('bin/micromamba', `echo called >> "${folder}/calls"; ${install}`);
    const cached = join(folder, 'cache/tidegate/temporal');
    expect(await Promise.all([findTemporalCli(), findTemporalCli()])).toEqual([cached, cached]);
    expect(await readFile(join(folder, 'calls'), 'utf8')).toBe('called\n');
    expect(await readdir(dirname(cached))).toEqual(['temporal']);
  });

  it('says how to install it when every source fails', async () => {
    await script('bin/micromamba', 'echo no such package >&2; exit 1');
    // The download runs in a second Node, so a stand-in for Node keeps this test off the network.
    const { execPath } = process;
    process.execPath = await script('node', 'echo no network >&2; exit 1');
    onTestFinished(() => void Object.assign(process, { execPath }));
    const message = /conda-forge: no such package; .*: no network\)\. Install it .*TEMPORAL_CLI/;
    await expect(findTemporalCli()).rejects.toMatchObject(failure('not-found', message));
  });
});
