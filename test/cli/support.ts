import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, inject } from 'vitest';
import { connect } from '../../src/client/index.js';
import { newNamespace } from '../support/stage.js';
import { onTestFinished } from '../support/this-test.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const MAIN = join(ROOT, 'dist/cli/main.js');

/** A definitions file with the usual imports. */
export function source(body) {
  return `import { all, any, asset, cron, dag } from 'tidegate';\nimport { z } from 'zod';\n${body}\n`;
}

/** A temporary folder in which the built CLI runs, with none of the developer's own Temporal settings. */
export function folder(files = {}, variables = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'tidegate-cli-'));
  // Given extra certificates, Node spends a tenth of a second on its own at every start.
  const leftOut = /^(TEMPORAL_|TIDEGATE_|NODE_EXTRA_CA_CERTS$)/;
  const inherited = Object.entries(process.env).filter(([name]) => !leftOut.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    TEMPORAL_CLI: inject('temporalCli'),
    TEMPORAL_CONFIG_FILE: join(cwd, 'temporal.toml'),
    ...variables,
  };
  const children = [];
  onTestFinished(async () => {
    for (const child of children) child.kill('SIGKILL');
    await Promise.all(children);
    rmSync(cwd, { recursive: true, force: true, maxRetries: 10 });
  });

  const self = {
    cwd,
    env,
    write(name, content) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(join(cwd, name), content);
    },
    spawn(args, options = {}) {
      const words = typeof args === 'string' ? args.split(' ') : args;
      const child = execa(process.execPath, [MAIN, ...words], {
        // By default a program is killed 5 s after SIGTERM, and a worker on a busy machine may need longer to stop.
        forceKillAfterDelay: 60_000,
        cwd,
        env,
        extendEnv: false,
        reject: false,
        ...options,
      });
      children.push(child);
      return child;
    },
    async ok(args, options = {}) {
      const { exitCode, stdout, stderr } = await self.spawn(args, options);
      expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
      return stdout;
    },
    json: async (args, options = {}) => JSON.parse(await self.ok(`${args} --json`, options)),
    /** The message of a command that must fail with one line and no other output. */
    async fails(args, options = {}) {
      const { exitCode, stdout, stderr } = await self.spawn(args, options);
      expect({ exitCode, stdout, lines: stderr.split('\n') }).toEqual({
        exitCode: 1,
        stdout: '',
        lines: [expect.any(String)],
      });
      return stderr;
    },
    /** Starts `dev` or `worker`, and waits until it is ready. */
    async start(args) {
      const service = { child: self.spawn(args), stdout: '', stderr: '' };
      for (const stream of ['stdout', 'stderr']) {
        service.child[stream].setEncoding('utf8').on('data', (text) => {
          service[stream] += text;
        });
      }
      await expect.poll(() => service.stdout + service.stderr, { timeout: 60_000 }).toMatch(/ready/);
      return service;
    },
  };
  for (const [name, content] of Object.entries({ 'temporal.toml': '', ...files })) self.write(name, content);
  return self;
}

export async function client(options) {
  // A busy machine can keep an answer back for longer than the default allows.
  const tidegate = await connect({ timeout: '25s', ...options, isolated: true });
  onTestFinished(() => tidegate.close());
  return tidegate;
}

/** A folder whose commands reach the given namespace, or a new one. */
export async function connected(files = {}, given = undefined) {
  const { address, namespace, temporal } = given ?? (await newNamespace());
  const cli = folder(files, { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace });
  return Object.assign(cli, { address, namespace, temporal });
}
