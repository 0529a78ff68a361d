import { fileURLToPath } from 'node:url';
import { execaNode } from 'execa';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { airflowAt, at } from '../../../src/airflow/client/airflow.js';

const cli = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));

export function compareSuite(server) {
  test('it finds the event that a busy DAG strands, while it waits and once it has run', async () => {
    const airflow = airflowAt(server().login());
    const since = new Date().toISOString();
    const [{ id: asset }] = await airflow.all('/assets', 'assets', z.any(), {
      query: { uri_pattern: 'compare/orders' },
    });
    const publish = async () => (await airflow.send('POST', '/assets/events', { asset_id: asset }, z.any())).id;
    const running = async () => {
      const list = () =>
        airflow.all('/dags/compare_busy/dagRuns', 'dag_runs', z.any(), { query: { state: 'running' } });
      let runs = [];
      await expect.poll(async () => (runs = await list())).toHaveLength(1);
      return runs[0].dag_run_id;
    };
    const end = (run) => airflow.send('PATCH', at`/dags/compare_busy/dagRuns/${run}`, { state: 'success' }, z.any());
    const compare = async (...flags) => {
      const args = ['import', 'airflow', server().url, '--compare', '--since', since, '--tag', 'compare', ...flags];
      const env = { AIRFLOW_USERNAME: 'viewer', AIRFLOW_PASSWORD: server().password };
      return (await execaNode(cli, args, { env })).stdout;
    };

    await publish();
    const first = await running();
    await publish();
    const stranded = await publish();
    await end(first);
    const second = await running();
    await end(second);
    const text = await compare();
    expect(text).toMatch(/It stranded 1 event of the 1 DAG that could be replayed/);
    expect(text).toMatch(/^compare_busy +3 +1 +2 +[23] /m);
    expect(text).toMatch(new RegExp(`^  ${stranded} +s3://compare/orders .* and still waits$`, 'm'));
    expect(text).toMatch(/compare_alias\n {4}- It was not replayed, because it waits for an alias/);

    await publish();
    const third = await running();
    await end(third);
    const { replayed, unknown } = JSON.parse(await compare('--json')).dags.find(({ dag }) => dag === 'compare_busy');
    expect(replayed.stranded).toMatchObject([{ id: stranded, leftOutOf: second, takenBy: third }]);
    expect(replayed).toMatchObject({ events: 4, runs: { airflow: 3, compared: 3 } });
    expect(replayed.later.median).toBeGreaterThan(0);
    expect(unknown).toEqual([]);
  });
}
