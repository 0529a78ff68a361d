import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { airflowAt, at } from '../../../src/airflow/client/airflow.js';
import { assetRefs } from '../../../src/airflow/client/asset-refs.js';
import { createEvent, eventsSince } from '../../../src/airflow/client/events.js';
import { traceLines } from '../../../src/cli/render/assets/trace.js';
import { asset, secrets } from '../../../src/index.js';
import { airflow } from '../../../src/watchers/index.js';
import { recorder } from '../../support/recorder.js';
import { stage } from '../../support/stage.js';

export function mirrorSuite(server) {
  test("a task's event is mirrored, and an event that is sent starts a DAG in Airflow and does not come back", async () => {
    const client = airflowAt(server().login('admin'));
    const watch = (options) => airflow({ connection: 'airflow', interval: '500ms', ...options });
    const orders = asset('s3://mirror/orders', { name: 'orders', watch: watch() });
    const named = asset('mirror_named', { watch: watch() });
    const sales = asset('s3://mirror/sales', { watch: watch({ send: true }) });
    const report = recorder('report', { on: orders }, [orders]);
    const since = Date.now() * 1000;
    const { tidegate } = await stage([report.dag, named, sales, secrets({ connection: () => server().login('op') })]);

    const run = `mirror-${randomUUID()}`;
    await client.send('POST', '/dags/mirror_load/dagRuns', { dag_run_id: run, logical_date: null }, z.unknown());
    await tidegate.publish(sales, { id: run, extra: { total: 12 } });
    await expect.poll(() => report.runs, { timeout: 180_000 }).toHaveLength(1);
    expect(await tidegate.events(orders)).toMatchObject([
      {
        extra: { rows: 7, big: '9223372036854775807' },
        source: { airflow: { dag: 'mirror_load', task: 'copy', run } },
      },
    ]);
    const origin = `Airflow's task mirror_load/copy, in the run ${run}`;
    expect(traceLines(await tidegate.trace(orders, 1))).toContain(`It came from ${origin}.`);
    expect((await tidegate.why('report')).notes).toEqual([expect.stringContaining(origin)]);

    const refs = await assetRefs(client, {});
    const refOf = ({ uri }) => refs.find((ref) => ref.uri === uri);
    const sent = async () => {
      const rows = [];
      for await (const page of eventsSince(client, { since, asset: refOf(sales).id })) rows.push(...page);
      return rows;
    };
    await expect
      .poll(sent, { timeout: 180_000, interval: 500 })
      .toMatchObject([{ extra: { total: 12, tidegate: { id: run } }, createdRuns: [{ dag: 'mirror_report' }] }]);

    // The mirror has passed the sent event once it has a later one.
    await createEvent(client, refOf(named), {}, {});
    await expect.poll(() => tidegate.events(named), { timeout: 60_000 }).toHaveLength(1);
    expect(await tidegate.events(sales)).toMatchObject([{ id: run }]);
    const [watcher] = await tidegate.watchers();
    expect([watcher.state, watcher.problems, watcher.gaps]).toEqual(['watching', undefined, []]);

    // A run that is cleared while its DAG is paused has no start date, and Airflow then cannot list its event.
    await expect.poll(sent, { timeout: 180_000 }).toMatchObject([{ createdRuns: [{ state: 'success' }] }]);
    const [{ createdRuns }] = await sent();
    const setPaused = (is_paused) => client.send('PATCH', '/dags/mirror_report', { is_paused }, z.unknown());
    await setPaused(true);
    onTestFinished(() => setPaused(false));
    await client.send(
      'POST',
      at`/dags/mirror_report/dagRuns/${createdRuns[0].run}/clear`,
      { dry_run: false },
      z.unknown(),
    );
    const later = await createEvent(client, refOf(sales), {}, {});
    expect(await sent()).toEqual([null, later]);
  }, 400_000);
}
