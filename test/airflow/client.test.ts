import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { page, startStandIn } from '../../scripts/airflow/stand-in.js';
import { freePorts } from '../../scripts/free-ports.js';
import { toAirflowAddress } from '../../src/airflow/client/address.js';
import { Airflow, airflowAt, at } from '../../src/airflow/client/airflow.js';

async function standIn(api, rows = [1, 2, 3, 4, 5, 6, 7]) {
  const posted = [];
  const server = await startStandIn(api, (app) => {
    app.get('/rows', (c) => page(c, 'rows', rows, 3));
    app.get('/echo/:id', (c) => c.json([c.req.param('id'), c.req.queries('q')]));
    app.post('/rows', async (c) => c.json(posted.push(await c.req.json())));
  });
  onTestFinished(server.stop);
  const airflow = new Airflow(toAirflowAddress(server.login));
  const post = (options?) => airflow.send('POST', '/rows', {}, z.number(), options);
  return { server, airflow, posted, post, list: (options?) => airflow.all('/rows', 'rows', z.number(), options) };
}

test.each([
  ['https://h/airflow/api/v1/', { base: 'https://h/airflow' }],
  [' http://h:8080/home?x=1', { base: 'http://h:8080' }],
  ['https://a%40b:p%2Fq%@h', { base: 'https://h', credentials: { username: 'a@b', password: 'p/q%' } }],
  ['https://:tok@h', { base: 'https://h', credentials: { token: 'tok' } }],
  ['https://tok@h/', { base: 'https://h', credentials: { token: 'tok' } }],
])('the address %s', (text, address) => expect(toAirflowAddress(text)).toEqual(address));

test.each([
  'localhost:8080',
  'postgres://h/db',
  ...['me:hunter/2', 'me:12/x', 'me:#x', 'me:p@ss/x', 'to/ken'].map((login) => `https://${login}@h`),
])('%s is refused, and not shown', (text) => {
  expect(() => toAirflowAddress(text)).toThrow(/^Airflow's address must be a URL that starts with [^@]*%23\.$/);
});

describe.each(['v1', 'v2'])('the API %s', (api) => {
  test('gives every row, although its pages are smaller than was asked', async () => {
    const { airflow, list } = await standIn(api);
    expect(await list()).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect((await airflow.about()).api).toBe(api);
    expect(await (await standIn(api, [])).list()).toEqual([]);
  });

  test('gets text as text', async () => {
    const { airflow } = await standIn(api);
    const [id, q] = ['a/b?c#d+e%', ['x&y=1', '+00:00']];
    expect(await airflow.get(at`/echo/${id}`, z.any(), { query: { q, none: undefined } })).toEqual([id, q]);
  });

  test('names a wrong login without its password', async () => {
    const { server } = await standIn(api);
    const error = await airflowAt(server.url.replace('//', '//admin:hunter2@'))
      .get('/rows', z.any())
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'denied', message: expect.stringContaining('Check the user name') });
    expect(error.message).not.toContain('hunter2');
  });
});

test('an expired token is renewed once for all callers', async () => {
  const { server, list, post, posted } = await standIn('v2');
  await list();
  server.expireTokens();
  await Promise.all([list(), list(), post()]);
  expect(server.requests.filter((request) => request === 'POST /auth/token')).toHaveLength(2);
  expect(posted).toHaveLength(1);
});

test('a read outlasts a 429, a 503, an empty reply and a broken connection', async () => {
  const { server, list } = await standIn('v2');
  server.spoil(/version/, { status: 503 });
  server.spoil(/rows/, { status: 429, headers: { 'retry-after': '0.01' } });
  server.spoil(/rows/, { status: 200 });
  server.spoil(/rows/, { drop: true });
  expect(await list()).toHaveLength(7);
});

test('a wait that Airflow asks for is never cut short', async () => {
  const { server, list } = await standIn('v2');
  server.spoil(/rows/, { status: 429, headers: { 'retry-after': '3600' } });
  await expect(list()).rejects.toMatchObject({ airflow: { transient: true, retryAfter: 3_600_000 } });
});

test.each([{ drop: true }, { status: 502 }, { status: 200 }])(
  'a write that ends in %o is not repeated',
  async (fault) => {
    const { server, post, posted } = await standIn('v2');
    server.spoil(/rows/, { ...fault, after: true });
    await expect(post()).rejects.toMatchObject({ airflow: { transient: true, mayHaveActed: true } });
    expect(posted).toHaveLength(1);
  },
);

test('a write that was turned away, or whose sign-in failed, is sent again', async () => {
  const { server, post } = await standIn('v2');
  server.spoil(/token/, { status: 502 });
  server.spoil(/rows/, { status: 429 });
  expect(await post()).toBe(1);
});

test('what is not Airflow is named', async () => {
  const { server, airflow, list } = await standIn('v2');
  await expect(airflowAt(`${server.url}/other`).about()).rejects.toThrow('has neither /api/v2 nor /api/v1');
  server.spoil(/version/, { status: 302, headers: { location: '/login' } });
  await expect(list()).rejects.toThrow("a redirect (302). Give Airflow's final URL.");
  await expect(airflow.all('/rows', 'dags', z.any())).rejects.toThrow(/in a form that Tidegate does not know.*dags/);
  const [port] = await freePorts();
  await expect(airflowAt(`http://127.0.0.1:${port}`).about({ retryFor: 0 })).rejects.toThrow(
    `Airflow at http://127.0.0.1:${port} cannot be reached (ECONNREFUSED). Check the address`,
  );
});

test('an abort ends the retries', async () => {
  const { server, list } = await standIn('v2');
  server.spoil(/rows/, { status: 429, headers: { 'retry-after': '20' } });
  const stop = new AbortController();
  const listing = list({ signal: stop.signal });
  await expect.poll(() => server.requests).toContain('GET /api/v2/rows');
  stop.abort(new Error('stopped'));
  await expect(listing).rejects.toThrow('stopped');
});
