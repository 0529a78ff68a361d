import { installed } from '../install.js';

export const AIRFLOW_VERSION = '3.1.8';

const SOURCE = { conda: [`apache-airflow=${AIRFLOW_VERSION}`, 'sqlalchemy<2.1', 'psycopg2', 'asyncpg'] };

/**
 * The folder of the Airflow that the tests and the benchmark use.
 * @param {() => void} [onInstall]
 */
export function findAirflow(onInstall) {
  return installed(`airflow-${AIRFLOW_VERSION}`, SOURCE, onInstall);
}
