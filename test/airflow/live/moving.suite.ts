import { expect, test } from 'vitest';
import { z } from 'zod';
import { airflowAt } from '../../../src/airflow/client/airflow.js';
import { assetRefs } from '../../../src/airflow/client/asset-refs.js';
import { createEvent } from '../../../src/airflow/client/events.js';
import { readAirflow, translate, writeDefinitions } from '../../../src/airflow/import/index.js';
import { secrets } from '../../../src/index.js';
import { stage } from '../../support/stage.js';
import { load } from '../import/support.js';

const ID = 'moving_report';

export function movingSuite(server) {
  test('a DAG moves and moves back as the guide says, and each pair of events has one run', async () => {
    const airflow = airflowAt(server().login());
    const file = writeDefinitions(translate(await readAirflow(airflow, { dags: [ID] })));
    const { values } = load(file.replaceAll('airflow({', "airflow({ interval: '500ms',"));
    const s = await stage([...Object.values(values), secrets({ connection: () => server().login('user') })]);
    const [refs, query] = [await assetRefs(airflow, {}), { run_after_gte: new Date().toISOString(), order_by: 'id' }];
    const publish = async (...names) => {
      for (const name of names) {
        const ref = refs.find(({ uri }) => uri === `s3://moving/${name[0]}`);
        await createEvent(airflow, ref, { name }, {});
      }
    };
    const setPaused = (is_paused) => airflow.send('PATCH', `/dags/${ID}`, { is_paused }, z.unknown());
    // By default, Airflow stores no new version of a DAG within 30 seconds of the last.
    const parseFiles = (env = {}) =>
      server().run(['dags', 'reserialize'], { ...env, AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL: '0' });
    /** The runs that have succeeded in Airflow. One that Tidegate started shows as its events. */
    const runs = async () =>
      (await airflow.all(`/dags/${ID}/dagRuns`, 'dag_runs', z.any(), { query }))
        .filter(({ state }) => state === 'success')
        .map(({ run_type, conf }) => conf.tidegate?.events.map(({ extra }) => extra.name) ?? run_type);
    const expectRuns = (...all) => expect.poll(runs, { timeout: 120_000, interval: 500 }).toEqual(all);

    await publish('a1', 'b1');
    await expectRuns('asset_triggered');
    await s.received(ID, 2);

    expect(await s.tidegate.discard(ID)).toEqual({ discarded: 2 });
    await setPaused(true);
    await publish('a2');
    await parseFiles({ MOVED: '1' });
    try {
      await setPaused(false);
      await s.tidegate.resume(ID);
      await publish('b2');
      await expectRuns('asset_triggered', ['a2', 'b2']);
      await s.ended(ID, 1);
      await s.tidegate.pause(ID);
    } finally {
      await parseFiles();
    }

    await publish('a3', 'b3');
    await expectRuns('asset_triggered', ['a2', 'b2'], 'asset_triggered');
    await s.received(ID, 6);
    expect(await s.tidegate.runs(ID)).toMatchObject([{ state: 'success' }]);
  }, 600_000);
}
