import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execaNode } from 'execa';
import { definitionRoutes } from '../../airflow/definitions.js';
import { startStandIn } from '../../airflow/stand-in.js';
import { interleave, median } from '../measure.js';
import { now } from '../report.js';
import { table } from '../table.js';

const MAIN = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
const NEXT_RUN = '2026-10-18T04:00:00Z';

/** Each DAG has a file and an outlet of its own. Half run on a cron, and half on the outlets of the two before them. */
function airflowOf(size) {
  const numbers = [...Array(size).keys()];
  const uriOf = (n) => `s3://bench/table-${n}`;
  const triggerOf = (n) =>
    n % 4 < 2
      ? {
          timetable_summary: '0 6 * * *',
          next_dagrun_data_interval_start: NEXT_RUN,
          next_dagrun_data_interval_end: NEXT_RUN,
        }
      : {
          timetable_summary: 'Asset',
          asset_expression: { all: [1, 2].map((back) => ({ asset: { uri: uriOf(n - back) } })) },
        };
  const sourceOf = (n) =>
    [
      `with DAG("dag_${n}", params={"rows": 10}, start_date=datetime(2026, 1, 1, tz="Europe/Paris")):`,
      ...Array(100).fill('    Operator(task_id="step")'),
    ].join('\n');
  const facts = {
    owners: ['data'],
    tags: [{ name: 'bench' }],
    doc_md: '# Loads a table\n\nAsk the data team.',
    params: { rows: { value: 10, schema: { type: 'integer' } } },
  };
  return {
    dags: numbers.map((n) => ({ dag_id: `dag_${n}`, python: sourceOf(n), ...facts, ...triggerOf(n) })),
    assets: numbers.map((n) => ({ id: n, uri: uriOf(n), producing_tasks: [{ dag_id: `dag_${n}` }] })),
  };
}

/** @type {import('../main.js').Workload} */
export const importAirflow = {
  name: 'import',
  async run(_rig, { quick }) {
    const sizes = quick ? [10, 100] : [100, 1000];
    const cwd = await mkdtemp(join(tmpdir(), 'tidegate-bench-import-'));
    const servers = await Promise.all(sizes.map((size) => startStandIn('v2', definitionRoutes('v2', airflowOf(size)))));
    const tidegate = async (...args) => JSON.parse((await execaNode(MAIN, [...args, '--json'], { cwd })).stdout);
    const timeImport = (size, index) => async () => {
      const from = now();
      const { dags, notes } = await tidegate('import', 'airflow', servers[index].login, '--force', `--out=${size}.ts`);
      const elapsed = now() - from;
      if (dags.length !== size || notes.some(({ kind }) => kind === 'untranslated'))
        throw new Error(`Not all of ${size} DAGs were translated.`);
      return elapsed;
    };
    try {
      const plan = { warmUp: quick ? 0 : 1, samples: quick ? 1 : 5, rest: 100 };
      const [small, large] = (await interleave(plan, sizes.map(timeImport))).map(median);
      await tidegate('check', `${sizes[1]}.ts`);
      const label = `Importing ${sizes[1].toLocaleString('en-US')} DAGs from Airflow`;
      return table([{ label, unit: 'ms', value: large, bare: small, target: 11 }], `${sizes[0]} DAGs`);
    } finally {
      await Promise.all([...servers.map((server) => server.stop()), rm(cwd, { recursive: true, force: true })]);
    }
  },
};
