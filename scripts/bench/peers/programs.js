import { join } from 'node:path';
import { execa } from 'execa';
import { findAirflow } from '../../airflow/install.js';
import { install, installed } from '../../install.js';
import { stopAtEnd, tempFolder } from '../cleanup.js';
import { BenchError } from '../errors.js';

export const isRoot = process.getuid?.() === 0;

export const PREFECT_VERSION = '3.6.23';

const PREFECT = { conda: [`prefect=${PREFECT_VERSION}`, 'sqlalchemy<2.1'] };
const POSTGRES = { conda: 'postgresql=18' };

const announce = (name) => () => console.error(`Installing ${name} from conda-forge`);

/** PostgreSQL refuses to run as root, no other user can enter root's cache, and a conda environment cannot be copied. */
async function postgresForAnyone() {
  const folder = tempFolder('programs');
  const prefix = join(folder, 'files');
  const cancel = new AbortController();
  const installing = install(POSTGRES, prefix, cancel.signal);
  stopAtEnd(async () => {
    cancel.abort();
    await Promise.allSettled([installing]);
    // This also takes it off the user's list of environments.
    await execa({ reject: false })`micromamba env remove -y -q -p ${prefix}`;
  });
  await installing;
  await execa`chmod -R a+rX ${folder}`;
  return prefix;
}

/** @typedef {Awaited<ReturnType<typeof installPrograms>>} Programs */

/**
 * The folders of PostgreSQL and of the chosen peers. Any that are on PATH are passed over, as their versions are unknown.
 * @param {{ airflow: boolean, prefect: boolean }} chosen
 */
export async function installPrograms({ airflow, prefect }) {
  try {
    return {
      postgres: await (isRoot ? postgresForAnyone() : installed('postgresql-18', POSTGRES, announce('PostgreSQL'))),
      airflow: airflow && (await findAirflow(announce('Airflow'))),
      prefect: prefect && (await installed(`prefect-${PREFECT_VERSION}`, PREFECT, announce('Prefect'))),
    };
  } catch (cause) {
    const message =
      cause.code === 'ENOENT' && cause.command?.startsWith('micromamba')
        ? '--airflow and --prefect need micromamba, which is not on PATH. Install it (https://mamba.readthedocs.io), or leave them out.'
        : `A program could not be installed. Check that conda-forge can be reached.\n${cause.message}`;
    throw new BenchError(message, { cause });
  }
}
