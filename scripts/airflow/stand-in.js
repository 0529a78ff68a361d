// A stand-in for Airflow's API: for `/api/v1`, which cannot be installed, for bad replies, and for large numbers.
import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';

const LOGIN = { username: 'admin', password: 'stand-in-password' };
const BASIC = `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}`;

/**
 * It knows only its version and how to sign in. `routes` adds the rest to a Hono app, with paths that leave out the prefix.
 * @param {'v1' | 'v2'} api
 * @param {(app: Hono) => void} [routes]
 */
export async function startStandIn(api, routes = () => {}) {
  const requests = [];
  const faults = [];
  let generation = 0;

  const app = new Hono();
  app.use(async (c, next) => {
    const request = `${c.req.method} ${c.req.path}`;
    requests.push(request);
    const index = faults.findIndex(({ matches }) => matches.test(request));
    if (index === -1) return next();
    const [{ status, body = '', headers, drop, after }] = faults.splice(index, 1);
    if (after) await next();
    if (drop) c.env.incoming.socket.destroy();
    c.res = undefined;
    c.res = new Response(body, { status, headers });
  });
  app.get(`/api/${api}/version`, (c) => c.json({ version: api === 'v2' ? '3.1.8' : '2.10.5' }));
  if (api === 'v2') {
    app.post('/auth/token', async (c) =>
      (await c.req.json()).password === LOGIN.password
        ? c.json({ access_token: `token-${generation}` }, 201)
        : c.json({ detail: 'Invalid credentials' }, 401),
    );
  }
  const signedIn = app.basePath(`/api/${api}`);
  signedIn.use((c, next) => {
    if (c.req.header('authorization') === (api === 'v2' ? `Bearer token-${generation}` : BASIC)) return next();
    return c.json(api === 'v2' ? { detail: 'Token Expired' } : { title: 'Unauthorized', detail: null }, 401);
  });
  routes(signedIn);

  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    /** The URL of a connection. */
    login: url.replace('//', `//${LOGIN.username}:${LOGIN.password}@`),
    /** Each request so far, as `GET /api/v2/dags`. */
    requests,
    /**
     * Spoils the next request that matches, once. With `after`, the request is carried out first. `drop` breaks the connection.
     * @param {RegExp} matches
     * @param {{ status?: number, body?: string, headers?: object, drop?: boolean, after?: boolean }} fault
     */
    spoil: (matches, fault) => faults.push({ matches, ...fault }),
    expireTokens: () => generation++,
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** Answers with the page of `rows` that the request asks for, as both APIs do. */
export function page(c, key, rows, maximum = 100) {
  const [offset, limit] = [Number(c.req.query('offset') ?? 0), Math.min(c.req.query('limit') ?? 50, maximum)];
  return c.json({ [key]: rows.slice(offset, offset + limit), total_entries: rows.length });
}
