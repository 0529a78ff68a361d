import { devNull } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { execaNode } from 'execa';
import { startServer } from '../../dist/dev/embedded-server.js';
import { stopAtEnd, tempFolder } from './cleanup.js';
import { definitionsFile } from './rig.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/**
 * A server, and `tidegate worker` as a process of its own, for definitions that are not deployed yet.
 * @param {string} name That of the definitions file, and of the project.
 * @param {{ root?: string, env?: Record<string, string>, expected?: RegExp }} [options] `root` is the built Tidegate to
 *   use. The worker's lines that match `expected` are not shown.
 */
export async function openSite(name, { root = ROOT, env, expected } = {}) {
  const cwd = tempFolder(name);
  const server = await startServer({ dataDir: cwd, uiPort: false, onProgress: console.error });
  const stopServer = stopAtEnd(server.stop);
  const { BENCH_PORT } = process.env;
  const command = (verb, flags, options) =>
    execaNode(join(root, 'dist/cli/main.js'), [verb, definitionsFile(name), '--project', name, ...flags], {
      cwd,
      env: { ...env, BENCH_PORT, TEMPORAL_ADDRESS: server.address, TEMPORAL_CONFIG_FILE: devNull },
      extendEnv: false,
      killSignal: 'SIGKILL',
      ...options,
    });

  const worker = command('worker', ['--log-level', 'error'], { buffer: false, reject: false });
  const show = (line) => expected?.test(line) || console.error(line);
  createInterface({ input: worker.stderr }).on('line', show);
  const stopWorker = stopAtEnd(async () => worker.kill() && worker);
  await new Promise((resolve, reject) => {
    createInterface({ input: worker.stdout })
      .on('line', (line) => (line.includes('"worker ready"') ? resolve() : show(line)))
      .on('close', () => reject(new Error(`The worker of ${root} ended before it was ready.`)));
  });
  const { connect } = await import(pathToFileURL(join(root, 'dist/client/index.js')).href);
  const open = () => connect({ address: server.address, namespace: 'default', tls: false, timeout: '2m' });
  const tidegate = await open();

  return {
    tidegate,
    address: server.address,
    connect: open,
    pids: { worker: worker.pid, server: server.pid },
    /** Runs any other command of `tidegate`. */
    run: (args) =>
      execaNode(join(root, 'dist/cli/main.js'), args, {
        cwd,
        env: { TEMPORAL_ADDRESS: server.address, TEMPORAL_CONFIG_FILE: devNull },
        extendEnv: false,
      }),
    deployByCommand: () => command('deploy', []),
    async close() {
      await Promise.all([tidegate.close(), stopWorker()]);
      await stopServer();
    },
  };
}
