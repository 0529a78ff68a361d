import { randomUUID } from 'node:crypto';
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { LOOPBACK } from '../../../dist/dev/ports.js';
import { environment } from '../../airflow/environment.js';
import { freePorts } from '../../free-ports.js';
import { tempFolder } from '../cleanup.js';
import { BenchError } from '../errors.js';
import { startParts } from '../peers/parts.js';
import { startPostgres } from '../peers/postgres.js';
import { apiAt } from './api.js';

const COMMANDS = [['api-server'], ['dag-processor'], ['scheduler', '--skip-serve-logs']];

/**
 * A DAG of one task, or a chain of `tasks`.
 * @typedef {{ id: string, on: string, tasks?: number, outlets?: string[], maxActiveRuns?: number }} Twin
 */

/**
 * Airflow on a new database, once it has parsed `twins` and its scheduler runs.
 * @param {import('../peers/programs.js').Programs} programs
 * @param {import('./setups.js').Setup} setup
 * @param {Twin[]} twins
 */
export async function startAirflow(programs, setup, twins) {
  const postgres = await startPostgres(programs.postgres);
  const home = tempFolder('airflow');
  const user = { username: 'admin', password: randomUUID() };
  await writeFile(join(home, 'passwords.json'), JSON.stringify({ [user.username]: user.password }));
  await writeFile(join(home, 'dags.json'), JSON.stringify(twins));
  await writeFile(join(home, 'starts'), '');
  await cp(new URL('dags.py', import.meta.url), join(home, 'dags', 'dags.py'));

  const [port] = await freePorts();
  const url = new URL(`http://${LOOPBACK}:${port}`);
  const env = environment(setup.settings, { prefix: programs.airflow, home, database: postgres.url, api: url });
  const program = join(programs.airflow, 'bin', 'airflow');
  await execa(program, ['db', 'migrate'], { env, extendEnv: false });
  const parts = startParts(env);
  for (const args of COMMANDS) parts.start(program, args);

  const api = apiAt(url);
  await parts.until("Airflow's API answers", () =>
    api.signIn(user).then(
      () => true,
      (error) => (error instanceof BenchError ? Promise.reject(error) : false),
    ),
  );
  await parts.until('Airflow has parsed every DAG, and its scheduler runs', async () => {
    const { dags, schedulers, problem } = await postgres.ask(`select
      (select count(*) from dag join serialized_dag using (dag_id) where not is_paused) as dags,
      (select count(*) from job where job_type = 'SchedulerJob' and state = 'running') as schedulers,
      (select min(stacktrace) from import_error) as problem`);
    if (problem) throw new BenchError(`Airflow cannot parse the DAGs: ${problem}`);
    return dags === twins.length && schedulers > 0;
  });

  return {
    api,
    ask: postgres.ask,
    until: parts.until,
    startsFile: join(home, 'starts'),
    async stop() {
      api.close();
      await parts.stop();
      await postgres.stop();
    },
  };
}
