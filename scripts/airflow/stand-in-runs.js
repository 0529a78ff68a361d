// The routes of the stand-in through which a task starts, follows and stops runs. A run ends only when it is told to.
import { page, startStandIn } from './stand-in.js';

const ACTIVE = ['queued', 'running'];

/**
 * @param {'v1' | 'v2'} api
 * @param {Record<string, object>} dags The fields of each DAG that differ from those of one with no schedule.
 *   `runsBeginAs` gives its runs another first state than `running`.
 */
export async function standInWithRuns(api, dags) {
  /** Each has `starts`, which counts its creation and its clearings, and may be given `tasks` and their `log`. */
  const runs = [];
  let endings = 0;
  const end = (run, state, more = {}) =>
    Object.assign(run, { state, end_date: new Date(++endings).toISOString(), ...more });
  const date = api === 'v2' ? 'logical_date' : 'execution_date';
  const missing = (c) => c.json({ detail: 'not found' }, 404);
  const onRun = (answer) => (c) => {
    const run = runs.find(
      ({ dag_id, dag_run_id }) => dag_id === c.req.param('dag') && dag_run_id === c.req.param('id'),
    );
    return run ? answer(c, run) : missing(c);
  };

  const server = await startStandIn(api, (app) => {
    app.get('/dags/:dag', (c) => {
      const dag = dags[c.req.param('dag')];
      return dag
        ? c.json({ is_paused: false, timetable_description: 'Never, external triggers only', ...dag })
        : missing(c);
    });
    app.post('/dags/~/dagRuns/list', async (c) => {
      const { dag_ids, states, page_offset, page_limit } = await c.req.json();
      const found = runs.filter((run) => dag_ids.includes(run.dag_id) && states.includes(run.state));
      return c.json({ dag_runs: found.slice(page_offset, page_offset + page_limit), total_entries: found.length });
    });
    app.get('/dags/:dag/dagRuns', (c) => {
      const isOnDate = (run) => run.dag_id === c.req.param('dag') && run.logical_date === c.req.query(`${date}_gte`);
      return page(c, 'dag_runs', runs.filter(isOnDate));
    });
    app.post('/dags/:dag/dagRuns', async (c) => {
      const run = { ...(await c.req.json()), dag_id: c.req.param('dag'), state: 'running', end_date: null, starts: 1 };
      if (Boolean(run.data_interval_start) !== Boolean(run.data_interval_end))
        return c.json({ detail: 'a data interval needs a start and an end' }, 400);
      if (api === 'v1' && !run.logical_date) return c.json({ detail: 'logical_date may not be null' }, 400);
      const clashes = ({ dag_id, dag_run_id, logical_date }) =>
        dag_id === run.dag_id && (dag_run_id === run.dag_run_id || (logical_date && logical_date === run.logical_date));
      if (runs.some(clashes)) return c.json({ detail: 'it exists already' }, 409);
      runs.push(Object.assign(run, { state: dags[run.dag_id].runsBeginAs ?? run.state }));
      return c.json(run);
    });
    const path = '/dags/:dag/dagRuns/:id';
    app.get(
      path,
      onRun((c, run) => c.json(run)),
    );
    app.patch(
      path,
      onRun(async (c, run) => {
        for (const task of run.tasks ?? []) if (task.state === 'running') task.state = 'failed';
        return c.json(end(run, (await c.req.json()).state));
      }),
    );
    app.post(
      `${path}/clear`,
      onRun(async (c, run) => {
        if ((await c.req.json()).dry_run !== false) return c.json({ task_instances: [] });
        return c.json(
          Object.assign(run, { state: 'running', end_date: null, starts: run.starts + 1, tasks: undefined }),
        );
      }),
    );
    app.get(
      `${path}/taskInstances`,
      onRun((c, { tasks = [{ task_id: 'work', state: 'success' }] }) => {
        const found = tasks.filter(({ state }) => state === (c.req.query('state') ?? state));
        return page(
          c,
          'task_instances',
          found.map((task) => ({ try_number: 1, map_index: -1, ...task })),
        );
      }),
    );
    app.get(
      `${path}/taskInstances/:task/logs/:try`,
      onRun((c, run) => c.json({ content: run.log ?? '' })),
    );
  });
  return {
    ...server,
    runs,
    end,
    active: (dag) => runs.filter((run) => run.dag_id === dag && ACTIVE.includes(run.state)),
  };
}
