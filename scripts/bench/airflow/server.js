import { randomUUID } from 'node:crypto';
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LOOPBACK } from '../../../dist/dev/ports.js';
import { supervise } from '../../../dist/dev/supervise.js';
import { environment } from '../../airflow/environment.js';
import { freePorts } from '../../free-ports.js';
import { stopAtEnd, tempFolder } from '../cleanup.js';
import { BenchError } from '../errors.js';
import { until } from '../measure.js';
import { apiAt } from './api.js';
import { startPostgres } from './postgres.js';

const COMMANDS = [['api-server'], ['dag-processor'], ['scheduler', '--skip-serve-logs']];
const POLL_MS = 250;

/**
 * A DAG of one task, or a chain of `tasks`.
 * @typedef {{ id: string, on: string, tasks?: number, outlets?: string[], maxActiveRuns?: number }} Twin
 */

/**
 * Airflow on a new database, once it has parsed `twins` and its scheduler runs.
 * @param {import('./programs.js').Programs} programs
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
  function start(args) {
    const child = supervise(join(programs.airflow, 'bin', 'airflow'), args, env);
    const failure = () => new BenchError(`"airflow ${args.join(' ')}" has ended:\n${child.stdout}${child.stderr}`);
    return { child, failure, stop: stopAtEnd(() => child.stop(0)) };
  }

  const migration = start(['db', 'migrate']);
  await migration.child.exited;
  await postgres.ask('select version_num from alembic_version').catch(() => Promise.reject(migration.failure()));
  const parts = COMMANDS.map(start);

  /** Like `until`, but it fails at once if a part of Airflow has ended. */
  function untilUp(what, holds, pause = POLL_MS) {
    const check = () => parts.find(({ child }) => !child.running);
    return until(what, async () => (check() ? Promise.reject(check().failure()) : holds()), pause);
  }

  const api = apiAt(url);
  await untilUp("Airflow's API answers", () =>
    api.signIn(user).then(
      () => true,
      (error) => (error instanceof BenchError ? Promise.reject(error) : false),
    ),
  );
  await untilUp('Airflow has parsed every DAG, and its scheduler runs', async () => {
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
    until: untilUp,
    startsFile: join(home, 'starts'),
    async stop() {
      api.close();
      await Promise.all(parts.map(({ stop }) => stop()));
      await postgres.stop();
    },
  };
}
