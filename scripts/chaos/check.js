// Uses nothing of Tidegate: only what producers were told, what task bodies wrote down, and Temporal's list of runs.

/**
 * @typedef {{ dag: string, run: string, from: number, to: number }} Span
 * @typedef {Span & { worker: number }} Pulse A sign of life of the body that began at `from`.
 * @typedef {Pulse & { attempt: number, partition: string | null, saw: Record<string, string[]> }} Note
 * @typedef {Span & { status: string }} Run
 * @typedef {Record<string, { id: string, partition: string, extra: { odd: boolean } }[]>} Acknowledged
 * @typedef {{ dag: string, run: string, isUndisturbed: boolean }} Provoked A run whose task crashes or blocks.
 * @typedef {{ dag: string, run: string }} Body One start of such a task's body.
 * @typedef {{ dag: string, run: string, attempt: number, error: string }} Failure An attempt that used a retry.
 * @typedef {{ id: string, isReleased: boolean, behind: string[], to: number }} Hold An event that failed a check, and
 *   good ones that were sent after it. Nobody tried to end the failure before `to`.
 * @typedef {{ worker: number, kind: 'freeze' | 'partition', from: number, to: number }} Outage
 * @typedef {{ run: string, starts: number }} RemoteRun A run in Airflow, and the run of Tidegate that asked for it.
 */

const MOST_ACTIVE = { join: 2, keyed: 3, odd: 1, first: 1, second: 1, third: 1, guarded: 1, audit: 1 };
const POOLS = { mutex: { slots: 1, dags: ['join', 'first'] }, pair: { slots: 2, dags: ['keyed', 'guarded'] } };
/** The DAGs that need all their inputs. */
const JOINS = ['join', 'keyed'];
/** What the error of each DAG that crashes must name. No other DAG's task may fail. */
const CAUSES = {
  'unruly-exit': /exited with code 3/,
  'unruly-throw': /thrown from a timer/,
  'unruly-segfault': /SIGSEGV/,
  'unruly-memory': /out of memory/,
  'unruly-spin': /timeout of 3s/,
  'unruly-python': /SIGSEGV/,
};
/** A task that has lost its worker often enough pays for that with a retry. */
const LOST = /^its worker (was lost|could not reach Temporal)/;
const KILLED = /SIGKILL/;
/** How long after an outage a worker may still begin an attempt that it was given before. */
const AFTERMATH = 30_000;

/** What each DAG must see of each input, gate by gate. */
function gatesOf({ left, right, hours, sites, watched, checked, mirrored }, notes, holds) {
  const ids = (events) => events.map(({ id }) => id);
  const withheld = new Set(ids(holds.filter(({ isReleased }) => !isReleased)));
  const runsOf = (dag) => notes.filter((note) => note.dag === dag).map(({ run }) => run);
  const keyed = [...new Set([...hours, ...sites].map(({ partition }) => partition))].map((key) => {
    const own = (events) => ids(events.filter(({ partition }) => partition === key));
    return { dag: 'keyed', key, owed: { hours: own(hours), sites: own(sites) } };
  });
  return [
    { dag: 'join', owed: { left: ids(left), right: ids(right) } },
    ...keyed,
    { dag: 'odd', owed: { left: ids(left.filter(({ extra }) => extra.odd)) } },
    { dag: 'first', owed: { watched: ids(watched) } },
    { dag: 'second', owed: { middle: runsOf('first') } },
    { dag: 'third', owed: { end: runsOf('second'), right: ids(right) } },
    { dag: 'guarded', owed: { checked: ids(checked).filter((id) => !withheld.has(id)) } },
    { dag: 'audit', owed: { checked: ids(checked), mirrored: ids(mirrored) } },
  ];
}

/**
 * `broken` and `outstanding` are findings in words, of which time may still mend the latter. `awaited` lists the inputs
 * that a join rightly waits for.
 * @param {{ acknowledged: Acknowledged, notes: Note[], runs: Run[], provoked: Provoked[], bodies: Body[],
 *   failures: Failure[], pulses: Pulse[], holds: Hold[], outages: Outage[], killed: number,
 *   remote: RemoteRun[] }} record `killed` counts the task processes that a fault has killed.
 */
export function check(record) {
  const { acknowledged, provoked, bodies, failures, holds, outages, killed, remote } = record;
  const [notes, runs] = [record.notes.map(underFirstId), record.runs.map(underFirstId)];
  const verdict = { broken: [], outstanding: [], awaited: [] };
  const tell = (list, what, items) =>
    items.length > 0 && verdict[list].push(`${what}: ${items.length}, such as ${items.slice(0, 3).join(', ')}`);

  // A task runs at least once, so a run may have several notes. They must agree, and the last attempt is the one that counted.
  const attempts = [...group(notes, nameOf).values()];
  const differing = attempts.filter((all) => new Set(all.map(({ saw }) => JSON.stringify(saw))).size > 1);
  tell(
    'broken',
    'runs whose attempts saw different events',
    differing.map(([note]) => nameOf(note)),
  );
  const last = attempts.map((all) => all.toSorted((a, b) => b.attempt - a.attempt)[0]);

  for (const { dag, key, owed } of gatesOf(acknowledged, last, holds)) {
    const gate = key ? `${dag} (${key})` : dag;
    const own = last.filter((note) => note.dag === dag && (!key || note.partition === key));
    const unseen = Object.entries(owed).map(([input, wanted]) => {
      const seen = group(
        own.flatMap(({ saw }) => saw[input]),
        (id) => id,
      );
      const expected = new Set(wanted);
      tell(
        'broken',
        `events of ${input} that ${gate} ran twice`,
        [...seen.keys()].filter((id) => seen.get(id).length > 1),
      );
      tell(
        'broken',
        `events of ${input} that ${gate} should not have had`,
        [...seen.keys()].filter((id) => !expected.has(id)),
      );
      return { input, ids: wanted.filter((id) => !seen.has(id)) };
    });
    const lacking = JOINS.includes(dag) && unseen.find(({ ids }) => ids.length === 0);
    for (const { input, ids } of unseen.filter(({ ids }) => ids.length > 0)) {
      if (lacking) verdict.awaited.push({ input: lacking.input, key, by: ids });
      else tell('outstanding', `events of ${input} that ${gate} lost or left stranded`, ids);
    }
  }

  const halves = last.filter(
    ({ dag, saw }) => JOINS.includes(dag) && Object.values(saw).some((ids) => ids.length === 0),
  );
  tell('broken', 'runs of a join without both inputs', halves.map(nameOf));
  const succeeded = new Set(runs.filter(({ status }) => status === 'COMPLETED').map(nameOf));
  const known = [...new Set([...runs, ...last, ...provoked].map(nameOf))];
  tell(
    'outstanding',
    'runs that did not succeed',
    known.filter((name) => !succeeded.has(name)),
  );

  const startOf = new Map(runs.map((run) => [nameOf(run), run.from]));
  const heldUntil = new Map(holds.flatMap(({ behind, to }) => behind.map((id) => [id, to])));
  const isEarly = (note) => note.saw.checked.some((id) => startOf.get(nameOf(note)) < heldUntil.get(id));
  tell('broken', 'runs on a failing asset', last.filter((note) => note.dag === 'guarded' && isEarly(note)).map(nameOf));

  const startsOf = (run) => remote.filter((each) => each.run === run).reduce((sum, { starts }) => sum + starts, 0);
  const delegated = runs.filter(({ dag, status }) => dag === 'remote' && status === 'COMPLETED');
  tell('broken', 'runs that Airflow did not run once', delegated.filter(({ run }) => startsOf(run) !== 1).map(nameOf));

  // Each killed process explains one attempt, whose callback may have run more than once.
  const struck = failures.filter(({ error }) => KILLED.test(error));
  const areExplained = new Set(struck.map((each) => `${nameOf(each)}/${each.attempt}`)).size <= killed;
  const harmed = failures.filter(
    ({ dag, error }) => !LOST.test(error) && !CAUSES[dag]?.test(error) && !(areExplained && KILLED.test(error)),
  );
  tell(
    'broken',
    'attempts that failed by no harm of their own',
    harmed.map((each) => `${nameOf(each)} (${each.error})`),
  );
  // A starved worker loses attempts with no fault, so a DAG may have several tries, of which one must be exact.
  const tries = group(
    provoked.filter((run) => run.isUndisturbed && succeeded.has(nameOf(run))),
    ({ dag }) => dag,
  );
  const countIn = (entries, run) => entries.filter((entry) => nameOf(entry) === nameOf(run)).length;
  const miscounted = (entries, expected) =>
    [...tries.keys()].filter((dag) => tries.get(dag).every((run) => countIn(entries, run) !== expected(dag in CAUSES)));
  tell(
    'broken',
    'undisturbed tasks that ran too often or too seldom',
    miscounted(bodies, (crashes) => (crashes ? 2 : 1)),
  );
  tell(
    'broken',
    'undisturbed tasks that failed too often or too seldom',
    miscounted(failures, (crashes) => (crashes ? 1 : 0)),
  );

  for (const [dag, own] of group(runs, (run) => run.dag))
    tell('broken', `runs of ${dag} past maxActiveRuns`, excess(own, MOST_ACTIVE[dag]));
  const keyOf = new Map(last.map(({ run, partition }) => [run, partition]));
  const keyed = runs.filter(({ dag, run }) => dag === 'keyed' && keyOf.has(run));
  for (const [key, own] of group(keyed, ({ run }) => keyOf.get(run)))
    tell('broken', `runs of the key ${key} beside each other`, excess(own, 1));

  // A worker that is cut off must stop its attempts in time. One that is frozen cannot.
  const suffered = (kind, { worker, from, to }) =>
    outages.some(
      (each) => each.kind === kind && each.worker === worker && each.from < to && from < each.to + AFTERMATH,
    );
  const cutOff = notes.filter((note) => suffered('partition', note) && !suffered('freeze', note));
  const lastOf = new Map(last.map((note) => [nameOf(note), note]));
  const late = cutOff.filter((note) => note !== lastOf.get(nameOf(note)) && note.to > lastOf.get(nameOf(note)).from);
  tell('broken', 'attempts that were cut off and ran after their retry had begun', late.map(nameOf));
  const counted = [...new Set([...last, ...cutOff])];
  const tenants = lifetimes(record.pulses).filter((body) => body.dag === 'tenant' && !suffered('freeze', body));
  tell('broken', 'attempts that began before one that was cut off had stopped', excess(tenants, 1));
  for (const [pool, { slots, dags }] of Object.entries(POOLS))
    tell(
      'broken',
      `tasks past the size of the pool ${pool}`,
      excess(
        counted.filter(({ dag }) => dags.includes(dag)),
        slots,
      ),
    );
  return verdict;
}

/** A renamed DAG, such as `join-v2`, is the same DAG. Its runs keep that id in their names. */
function underFirstId(span) {
  const dag = span.dag.replace(/-v\d+$/, '');
  return dag === span.dag ? span : { ...span, dag, run: `${span.run} of ${span.dag}` };
}

/**
 * The last pulse of each body.
 * @param {Pulse[]} pulses
 */
export function lifetimes(pulses) {
  const bodies = group(pulses, (pulse) => `${nameOf(pulse)}/${pulse.worker}/${pulse.from}`);
  return [...bodies.values()].map((own) => own.toSorted((a, b) => b.to - a.to)[0]);
}

function nameOf({ dag, run }) {
  return `${dag}/${run}`;
}

function group(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

/**
 * The runs or tasks that began while `most` others were open.
 * @param {Span[]} runs
 * @param {number} most
 */
function excess(runs, most) {
  let open = [];
  return runs
    .toSorted((a, b) => a.from - b.from)
    .filter((run) => {
      open = [...open.filter(({ to }) => to > run.from), run];
      return open.length > most;
    })
    .map(({ run }) => run);
}
