import { microsToIso, toMicros } from '../../dist/airflow/client/events.js';
import { page, startStandIn } from './stand-in.js';

/**
 * A stand-in with Airflow's tables of assets and events. As in Airflow 2, `v1` has no filter by time, and gives events
 * with equal timestamps no fixed order.
 */
export async function startEventTable(api, { uris = [], maximum = 100 } = {}) {
  const kind = api === 'v1' ? 'dataset' : 'asset';
  let [lastId, clock, listings] = [0, 0, 0];
  const table = {
    assets: [],
    events: [],
    /** It is called before each listing of events, with the request's query. */
    onList: (_query) => {},
    /** It is called between the two statements of a listing: Airflow counts first, and then reads the rows. */
    onCounted: (_query) => {},
    declare(uri, name = uri) {
      table.assets.push({ id: table.assets.length + 1, uri, name });
    },
    /** Gives an event its id and its timestamp. Nobody sees it until it is committed. */
    begin(uri, fields = {}) {
      clock = Math.max(clock + 1, Date.now() * 1000);
      return { id: ++lastId, micros: clock, asset: table.assets.find((each) => each.uri === uri), ...fields };
    },
    commit(event) {
      table.events.push(event);
      return event;
    },
    add: (uri, fields) => table.commit(table.begin(uri, fields)),
    /** Goes back to a backup that was made after this event. */
    restore(id) {
      table.events = table.events.filter((event) => event.id <= id);
      lastId = id;
    },
    extrasOf: (uri) => table.events.filter(({ asset }) => asset.uri === uri).map(({ extra }) => extra),
  };
  const toRow = ({ id, micros, asset, extra = {}, dag = null, runs = [] }) => ({
    id,
    [`${kind}_id`]: asset.id,
    ...(api === 'v1' ? { dataset_uri: asset.uri } : { uri: asset.uri, name: asset.name }),
    extra,
    source_dag_id: dag,
    source_task_id: dag && 'copy',
    source_run_id: dag && 'run-1',
    source_map_index: -1,
    created_dagruns: runs.map((run) => ({ dag_id: 'report', [api === 'v1' ? 'dag_run_id' : 'run_id']: run })),
    timestamp: microsToIso(micros).replace('Z', api === 'v1' ? '+00:00' : 'Z'),
  });

  const server = await startStandIn(api, (app) => {
    app.get(`/${kind}s/events`, (c) => {
      table.onList(c.req.query());
      const { order_by: order, timestamp_gte: since, [`${kind}_id`]: asset, offset, limit } = c.req.query();
      const from = since && api === 'v2' ? toMicros(since) : 0;
      const ties = api === 'v1' && table.shufflesTies && listings++ % 2 ? -1 : 1;
      const isAsked = (event) => event.micros >= from && (!asset || event.asset.id === Number(asset));
      const total = table.events.filter(isAsked).length;
      table.onCounted(c.req.query());
      const found = table.events
        .filter(isAsked)
        .sort((a, b) => (a.micros - b.micros || (a.id - b.id) * ties) * (order[0] === '-' ? -1 : 1));
      const shown = found.slice(Number(offset), Number(offset) + Math.min(limit, maximum));
      if (shown.some(({ isUnlistable }) => isUnlistable)) return c.text('Internal Server Error', 500);
      return c.json({ [`${kind}_events`]: shown.map(toRow), total_entries: total });
    });
    app.post(`/${kind}s/events`, async (c) => {
      const { asset_id: id, dataset_uri: uri, extra } = await c.req.json();
      const asset = table.assets.find((each) => (api === 'v1' ? each.uri === uri : each.id === id));
      return c.json(toRow(table.add(asset.uri, { extra: { ...extra, from_rest_api: true } })));
    });
    app.get(`/${kind}s`, (c) => {
      const found = table.assets.filter(({ uri }) => uri.includes(c.req.query('uri_pattern') ?? ''));
      return page(c, `${kind}s`, api === 'v1' ? found.map(({ id, uri }) => ({ id, uri })) : found, maximum);
    });
    app.get('/assets/:id', (c) => c.json(table.assets.find(({ id }) => id === Number(c.req.param('id')))));
  });
  for (const uri of uris) table.declare(uri);
  return Object.assign(table, server);
}
