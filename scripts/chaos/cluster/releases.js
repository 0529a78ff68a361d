import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { firstRelease } from '../../bench/first-release.js';

/** The long-lived workflows continue as new after this many turns. */
const TURNS = 15;

/** @typedef {{ cli: string, client: any, prepare(file: string): Promise<() => Promise<unknown>> }} Release */

/** @returns {Promise<Release>} */
export function openToday(address) {
  return open(fileURLToPath(new URL('../../..', import.meta.url)), 'code/definitions.js', { turns: TURNS }, address);
}

/** @returns {Promise<Release>} */
export async function openFirst(address) {
  return open(await firstRelease(), 'workers/definitions.js', TURNS, address);
}

async function open(root, loader, deployOptions, address) {
  const load = (path) => import(pathToFileURL(join(root, 'dist', path)).href);
  const [{ connect }, { loadDefinitions }] = await Promise.all([load('client/index.js'), load(loader)]);
  const client = await connect({ address, namespace: 'default', tls: false });
  return {
    cli: join(root, 'dist/cli/main.js'),
    client,
    /** Loads the file, and gives the function that deploys it. */
    async prepare(file) {
      const { project } = await loadDefinitions(file, { project: 'chaos' });
      return () => client.deploy(project.spec, deployOptions);
    },
  };
}

/** The flags with which a command reaches the project. */
export function flagsFor(address) {
  return ['--address', address, '--namespace', 'default', '--no-tls', '--project', 'chaos'];
}
