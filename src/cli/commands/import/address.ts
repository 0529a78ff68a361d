import { type AirflowAddress, toAirflowAddress } from '../../../airflow/client/address.js';
import { invalid } from '../../../model/base/errors.js';

const CONNECTIONS = ['TIDEGATE_CONN_AIRFLOW', 'AIRFLOW_CONN_AIRFLOW'];

/** Airflow's address, with credentials from the environment unless the URL has its own. */
export function addressOf(url: string, env: NodeJS.ProcessEnv): AirflowAddress {
  const { base, credentials } = toAirflowAddress(url);
  return { base, credentials: credentials ?? credentialsFor(base, env) };
}

function credentialsFor(base: string, env: NodeJS.ProcessEnv): AirflowAddress['credentials'] {
  const { AIRFLOW_TOKEN: token, AIRFLOW_USERNAME: username, AIRFLOW_PASSWORD: password } = env;
  if (token?.trim()) return { token: token.trim() };
  if (username && password) return { username, password };
  if (username || password) {
    const [set, missing] = username ? ['USERNAME', 'PASSWORD'] : ['PASSWORD', 'USERNAME'];
    throw invalid(`AIRFLOW_${set} is set, and AIRFLOW_${missing} is not. Set both, or AIRFLOW_TOKEN.`);
  }
  const name = CONNECTIONS.find((each) => env[each]);
  const value = name && env[name];
  if (!value || !/^\s*https?:\/\//i.test(value)) return undefined;
  // The workers' login is never sent to another Airflow than their own.
  const connection = toAirflowAddress(value, name);
  return connection.base === base ? connection.credentials : undefined;
}
