import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { definitionRoutes } from '../../scripts/airflow/definitions.js';
import { startStandIn } from '../../scripts/airflow/stand-in.js';
import { awkwardAirflow } from '../airflow/import/awkward.js';
import { imported } from '../airflow/import/support.js';
import { projectOf } from '../docs/samples.js';
import { onTestFinished } from '../support/this-test.js';
import { folder } from './support.js';

const UNSET = { AIRFLOW_TOKEN: '', AIRFLOW_USERNAME: '', AIRFLOW_PASSWORD: '', AIRFLOW_CONN_AIRFLOW: '' };

async function setUp(content, files = {}) {
  const server = await startStandIn('v2', definitionRoutes('v2', content));
  onTestFinished(server.stop);
  const cli = folder(files, { ...UNSET, TIDEGATE_CONN_AIRFLOW: server.login });
  return {
    server,
    cli,
    command: `import airflow ${server.url}`,
    read: (name) => readFileSync(join(cli.cwd, name), 'utf8'),
  };
}

test('a file is replaced only with --force, and the report ends with what to do next', async () => {
  const content = {
    dags: [
      { dag_id: 'old', is_stale: true },
      { dag_id: 'loop', timetable_summary: '@continuous' },
    ],
    importErrors: [{ filename: 'broken\x1b[31m.py' }],
  };
  const { server, cli, command, read } = await setUp(content, { 'dags.ts': 'mine' });
  expect(await cli.fails(command)).toContain(
    'dags.ts exists already. Name another file with --out, or replace it with --force.',
  );
  expect([read('dags.ts'), server.requests]).toEqual(['mine', []]);

  const report = await cli.ok(`${command} --force`);
  expect(report).toMatch(/^Wrote 1 DAG and 0 assets to dags.ts.*Not imported\n {2}old\n.*stale.*\n {2}broken.py\n/s);
  expect(report).toMatch(
    /Not translated\n {2}loop\n.*@continuous.*behave differently.*ctx\.ds.*Next\n.*discard DAG.*--mark-done.*schedule=None.*tidegate resume DAG$/s,
  );
  expect(report + read('dags.ts')).not.toContain('stand-in-password');
  expect(await cli.json(`${command} --out new/again.ts`)).toMatchObject({ file: 'new/again.ts', dags: ['loop'] });
  expect(read('new/again.ts')).toBe(read('dags.ts'));
});

test("an empty Airflow writes no file, and the workers' login goes only to their own Airflow", async () => {
  const { server, cli, command } = await setUp({});
  const withEnv = (env) => ({ env: { ...cli.env, ...env } });
  expect(await cli.ok(command, withEnv({ AIRFLOW_TOKEN: 'token-0' }))).toContain('has no DAGs or assets to import');
  expect(existsSync(join(cli.cwd, 'dags.ts'))).toBe(false);

  const another = withEnv({ TIDEGATE_CONN_AIRFLOW: `${server.login}/another` });
  expect(await cli.fails(command, another)).toContain('Set AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN.');
  expect(await cli.fails(command, withEnv({ AIRFLOW_USERNAME: 'me' }))).toContain('AIRFLOW_PASSWORD is not');
  expect(server.requests).not.toContain('POST /auth/token');
});

test('files made from awkward text pass tsc', async () => {
  const samples = fc.sample(awkwardAirflow, { seed: 19, numRuns: 40 });
  const project = projectOf(
    samples.map(({ dags, assets }, n) => ({ name: `awkward-${n}`, line: 0, code: imported(dags, assets).text })),
  );
  onTestFinished(project.remove);
  expect(await project.compile()).toMatchObject({ stdout: '', exitCode: 0 });
});
