import { expect, test } from 'vitest';
import { z } from 'zod';
import { Airflow, airflowAt, at } from '../../../src/airflow/client/airflow.js';
import { ifMissing } from '../../../src/airflow/client/errors.js';

const dag = z.object({ dag_id: z.string() });

export function clientSuite(server) {
  test('it signs in, finds the API, and reads a list of several pages', async () => {
    const airflow = airflowAt(`${server().login('viewer')}/api/v2/`);
    expect(await airflow.about()).toEqual({ api: 'v2', version: '3.1.8' });
    const dags = await airflow.all('/dags', 'dags', dag, { query: { tags: 'client', limit: 2, order_by: 'dag_id' } });
    expect(dags.map(({ dag_id }) => dag_id)).toEqual([0, 1, 2, 3, 4].map((n) => `client_page_${n}`));
    expect(await airflow.get(at`/dags/${'no such dag'}`, dag).catch(ifMissing)).toBeUndefined();
  });

  test('a wrong login, token, role or path is named, with its remedy', async () => {
    const base = server().url;
    const read = (address) => new Airflow(address).get('/dags/client_page_0', dag);
    await expect(read({ base, credentials: { username: 'viewer', password: 'not-this' } })).rejects.toThrow(
      `Airflow at ${base} refused the login of "viewer" (status 401). Check the user name and the password.`,
    );
    await expect(read({ base, credentials: { token: 'a.b.c' } })).rejects.toThrow(/has expired or is not valid/);
    await expect(read({ base })).rejects.toThrow(/status 401: Not authenticated\. Give a login or a token\./);
    await expect(read({ base: `${base}/dags` })).rejects.toThrow(/other than JSON\. Check that this is the address/);
    const pause = airflowAt(server().login('viewer')).send('PATCH', '/dags/client_page_0', { is_paused: true }, dag);
    await expect(pause).rejects.toThrow(/status 403: Forbidden\. Give the user a role/);
  });
}
