import { type AirflowAddress, toAirflowAddress } from '../../../airflow/client/address.js';
import { invalid } from '../../../model/base/errors.js';

const CONNECTIONS = ['TIDEGATE_CONN_', 'AIRFLOW_CONN_'].map((prefix) => `${prefix}AIRFLOW`);

/** Airflow's address, with credentials from the environment unless the URL has its own. */
export function addressOf(url: string): AirflowAddress {
  const { base, credentials } = toAirflowAddress(url);
  return { base, credentials: credentials ?? credentialsFor(base) };
}

function credentialsFor(base: string): AirflowAddress['credentials'] {
  const [token, username, password] = [
    process.env.AIRFLOW_TOKEN,
    process.env.AIRFLOW_USERNAME,
    process.env.AIRFLOW_PASSWORD,
  ];
  if (token?.trim()) return { token: token.trim() };
  if (username && password) return { username, password };
  if (username || password) {
    const [set, missing] = username ? ['USERNAME', 'PASSWORD'] : ['PASSWORD', 'USERNAME'];
    throw invalid(`AIRFLOW_${set} is set, and AIRFLOW_${missing} is not. Set both, or AIRFLOW_TOKEN.`);
  }
  const name = CONNECTIONS.find((each) => process.env[each]);
  const value = name && process.env[name];
  if (!value || !/^\s*https?:\/\//i.test(value)) return undefined;
  // The workers' login is never sent to another Airflow than their own.
  const connection = toAirflowAddress(value, name);
  return connection.base === base ? connection.credentials : undefined;
}
