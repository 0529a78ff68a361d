// The routes that an import reads, for the stand-in.
import { page } from './stand-in.js';

/**
 * Each DAG is the answer for its details, and may have its file's text as `python`.
 * @param {'v1' | 'v2'} api
 * @param {{ dags?: object[], assets?: object[], importErrors?: object[] }} content
 */
export function definitionRoutes(api, { dags = [], assets = [], importErrors = [] }) {
  const rows = dags.map(({ python, ...dag }) => ({
    fileloc: `/dags/${dag.dag_id}.py`,
    file_token: `of-${dag.dag_id}`,
    ...dag,
  }));
  const byId = new Map(rows.map((dag) => [dag.dag_id, dag]));
  const sources = new Map(rows.map((dag, index) => [api === 'v2' ? dag.dag_id : dag.file_token, dags[index].python]));
  const fresh = rows.filter((dag) => !dag.is_stale && dag.is_active !== false);
  const [all, key] = api === 'v2' ? ['exclude_stale', 'assets'] : ['only_active', 'datasets'];
  return (app) => {
    app.get('/dags', (c) => page(c, 'dags', c.req.query(all) === 'false' ? rows : fresh));
    app.get('/dags/:id/details', (c) => c.json(byId.get(c.req.param('id'))));
    app.get('/dags/:id/tasks', (c) => c.json({ tasks: [{ start_date: null, end_date: null }] }));
    app.get('/dagSources/:key', (c) => c.json({ content: sources.get(c.req.param('key')) ?? null }));
    app.get(`/${key}`, (c) => page(c, key, assets));
    app.get('/importErrors', (c) => page(c, 'import_errors', importErrors));
  };
}
