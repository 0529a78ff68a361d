// The Airflow that the tests use. As a script, it starts one to keep between test runs.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { cp, mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { LOOPBACK } from '../../dist/dev/ports.js';
import { supervise } from '../../dist/dev/supervise.js';
import { freePorts } from '../free-ports.js';
import { environment } from './environment.js';
import { findAirflow } from './install.js';

const TIME_TO_START = 5 * 60_000;
const ROLES = ['admin', 'op', 'user', 'viewer'];

/** It has no DAG processor, which would parse the files again and again. `load` parses them once. */
const SETTINGS = {
  'core.parallelism': 3,
  'core.simple_auth_manager_users': ROLES.map((role) => `${role}:${role}`).join(),
  'logging.logging_level': 'INFO',
};

/**
 * A running Airflow, from the folder that `startAirflow` made. Each role has a user of its own name.
 * @param {string} home
 */
export async function airflowIn(home) {
  const { url, password, env, program } = JSON.parse(await readFile(join(home, 'server.json'), 'utf8'));
  const run = (args, more = {}) => execa(program, args, { env: { ...env, ...more }, extendEnv: false, cwd: home });
  return {
    home,
    url,
    password,
    /** The URL of a connection that signs in with that role. */
    login: (role = 'admin') => url.replace('//', `//${role}:${password}@`),
    /** Runs one of Airflow's commands. */
    run,
    /** Copies the DAG files that it lacks into its folder, and parses them. DAGs are not paused, unless they say so. */
    async load(...files) {
      const copied = await Promise.all(files.map((file) => copyIfChanged(file, join(home, 'dags', basename(file)))));
      if (copied.includes(true)) await run(['dags', 'reserialize']);
    },
  };
}

async function copyIfChanged(file, copy) {
  const [text, old] = await Promise.all([readFile(file, 'utf8'), readFile(copy, 'utf8').catch(() => undefined)]);
  if (text !== old) await cp(file, copy);
  return text !== old;
}

/** Airflow on SQLite, with an API server and a scheduler, once it has parsed `files`. */
export async function startAirflow(files = []) {
  const prefix = await findAirflow();
  const home = await mkdtemp(join(tmpdir(), 'tidegate-airflow-'));
  const remove = () => rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  process.on('exit', remove);
  const [[port], password, program] = [await freePorts(), randomUUID(), join(prefix, 'bin', 'airflow')];
  const api = new URL(`http://${LOOPBACK}:${port}`);
  const database = `sqlite:///${join(home, 'airflow.db')}?timeout=60`;
  const env = environment(SETTINGS, { prefix, home, database, api });
  await writeFile(join(home, 'passwords.json'), JSON.stringify(Object.fromEntries(ROLES.map((r) => [r, password]))));
  await writeFile(join(home, 'server.json'), JSON.stringify({ url: api.origin, password, env, program }));
  const airflow = await airflowIn(home);

  await airflow.run(['db', 'migrate']);
  // Otherwise a reader and a writer lock each other out.
  const wal = 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute("pragma journal_mode=wal")';
  await execa(join(prefix, 'bin', 'python'), ['-c', wal, join(home, 'airflow.db')]);
  await airflow.load(...files);
  const parts = [['api-server'], ['scheduler', '--skip-serve-logs']].map((args) => supervise(program, args, env));
  const stop = async () => {
    await Promise.all(parts.map((part) => part.stop(0)));
    process.off('exit', remove);
    remove();
  };
  for (const deadline = Date.now() + TIME_TO_START; !(await isHealthy(api)); await sleep(250)) {
    if (parts.every(({ running }) => running) && Date.now() < deadline) continue;
    await stop();
    throw new Error(`Airflow did not start:\n${parts.map(({ stdout, stderr }) => stdout + stderr).join('\n')}`);
  }
  return { ...airflow, stop };
}

function isHealthy(api) {
  return fetch(new URL('/api/v2/monitor/health', api))
    .then(async (response) => (await response.json()).scheduler.status === 'healthy')
    .catch(() => false);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { home, login, stop } = await startAirflow();
  console.log(`Airflow is at ${login()}. To have the tests use it, set TEST_AIRFLOW=${home}`);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, stop);
}
