import { randomBytes } from 'node:crypto';
import { delimiter, join } from 'node:path';

export const PARALLELISM = 8;

/**
 * The whole environment of Airflow's processes: none of the user's settings or proxies reach them.
 * @param {Record<string, string | number | boolean>} settings By `section.key`.
 * @param {{ prefix: string, home: string, database: string, api: URL }} places
 */
export function environment(settings, { prefix, home, database, api }) {
  const secret = () => randomBytes(64).toString('hex');
  const all = {
    'core.executor': 'LocalExecutor',
    'core.parallelism': PARALLELISM,
    'core.load_examples': false,
    'core.dags_are_paused_at_creation': false,
    // The default asks DNS, which can take seconds.
    'core.hostname_callable': 'socket.gethostname',
    'core.simple_auth_manager_passwords_file': join(home, 'passwords.json'),
    'database.sql_alchemy_conn': database,
    'api.host': api.hostname,
    'api.port': api.port,
    'api.base_url': api.origin,
    'api.secret_key': secret(),
    'api_auth.jwt_secret': secret(),
    ...settings,
  };
  const variable = ([key, value]) => [`AIRFLOW__${key.replace('.', '__').toUpperCase()}`, String(value)];
  return {
    PATH: [join(prefix, 'bin'), '/usr/bin', '/bin'].join(delimiter),
    HOME: home,
    TMPDIR: home,
    AIRFLOW_HOME: home,
    ...Object.fromEntries(Object.entries(all).map(variable)),
  };
}
