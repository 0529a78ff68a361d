import { join } from 'node:path';
import { execa } from 'execa';
import { findAirflow } from '../../airflow/install.js';
import { install, installed } from '../../install.js';
import { stopAtEnd, tempFolder } from '../cleanup.js';
import { BenchError } from '../errors.js';

export const isRoot = process.getuid?.() === 0;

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

/** The folders of Airflow and PostgreSQL. Any that are on PATH are passed over, as their versions are unknown. */
export async function installPrograms() {
  try {
    return {
      postgres: await (isRoot ? postgresForAnyone() : installed('postgresql-18', POSTGRES, announce('PostgreSQL'))),
      airflow: await findAirflow(announce('Airflow')),
    };
  } catch (cause) {
    const message =
      cause.code === 'ENOENT' && cause.command?.startsWith('micromamba')
        ? '--airflow needs micromamba, which is not on PATH. Install it (https://mamba.readthedocs.io), or leave out --airflow.'
        : `Airflow and PostgreSQL could not be installed. Check that conda-forge can be reached.\n${cause.message}`;
    throw new BenchError(message, { cause });
  }
}
