import { randomUUID } from 'node:crypto';
import { chown, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { LOOPBACK } from '../../../dist/dev/ports.js';
import { freePorts } from '../../free-ports.js';
import { stopAtEnd, tempFolder } from '../cleanup.js';
import { BenchError } from '../errors.js';
import { until } from '../measure.js';
import { isRoot } from './programs.js';

const NOBODY = { uid: 65_534, gid: 65_534 };
const SETTINGS = {
  listen_addresses: LOOPBACK,
  unix_socket_directories: '',
  fsync: 'on',
  synchronous_commit: 'on',
  jit: 'off',
  timezone: 'UTC',
};

/**
 * An empty database on a free loopback port, with every commit synced.
 * @param {string} prefix Where PostgreSQL is installed.
 */
export async function startPostgres(prefix) {
  const folder = tempFolder('postgres');
  const [data, passwordFile, password] = [join(folder, 'data'), join(folder, 'password'), randomUUID()];
  await writeFile(passwordFile, password);
  const user = isRoot && NOBODY;
  if (user) for (const path of [folder, passwordFile]) await chown(path, user.uid, user.gid);
  const bin = join(prefix, 'bin');
  const run = execa({ ...user, cwd: folder, extendEnv: false, env: { LC_ALL: 'C', PGPASSWORD: password } });
  await run`${join(bin, 'initdb')} -D ${data} -U bench -E UTF8 -A scram-sha-256 --pwfile ${passwordFile}`;

  const [port] = await freePorts();
  const flags = Object.entries({ ...SETTINGS, port }).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
  const server = run({ reject: false })`${join(bin, 'postgres')} -D ${data} ${flags}`;
  // A kill would leave its shared memory behind.
  const stop = stopAtEnd(async () => {
    server.kill('SIGQUIT');
    await server;
  });

  const place = `${LOOPBACK}:${port}/postgres`;
  /** The first row of the answer, as an object. */
  async function ask(sql) {
    const { stdout } =
      await run`${join(bin, 'psql')} -XAt -U bench -c ${`select row_to_json(answer) from (${sql}) answer`} ${`postgresql://${place}`}`;
    return JSON.parse(stdout);
  }
  await until('PostgreSQL answers', async () => {
    if (server.exitCode !== null) throw new BenchError(`PostgreSQL did not start: ${(await server).stderr}`);
    return ask('select 1').then(Boolean, () => false);
  });
  return { url: `postgresql://bench:${password}@${place}`, ask, stop };
}
