import { describe, expect, test } from 'vitest';
import { startEventTable } from '../../scripts/airflow/stand-in-events.js';
import { checkProject } from '../../src/core/catalog/check.js';
import { outlineOf } from '../../src/core/catalog/outline.js';
import { compileProject } from '../../src/define/project.js';
import { asset } from '../../src/index.js';
import { toJson } from '../../src/model/base/json.js';
import { LIMITS } from '../../src/model/base/limits.js';
import { ONLY_FOR } from '../../src/model/watchers/source.js';
import { packTroubles, unpackTroubles } from '../../src/model/watchers/troubles.js';
import { matchKey } from '../../src/watchers/drivers/airflow/assets.js';
import { emptyPosition, isUnread, markRead } from '../../src/watchers/drivers/airflow/position.js';
import { airflow } from '../../src/watchers/index.js';
import { onTestFinished } from '../support/this-test.js';
import { readerOf } from './reader.js';

const [A, B] = ['s3://shop/a', 's3://shop/b'];
const SEEDS = [7];
const HOUR = 3_600_000_000;
const ago = (micros) => ({ micros: Date.now() * 1000 - micros });
const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const idsOf = (events) => events.map(({ id }) => id);

async function tableOf(api, options) {
  const table = await startEventTable(api, { uris: [A, B], ...options });
  onTestFinished(table.stop);
  return table;
}

/** Reads with no Temporal. `assets` has the choices by URI, and `entries` stands for their logs. */
function mirrorOf(table, assets = { [A]: {} }, { memory, entries = {}, deployedAt = Date.now() } = {}) {
  const logs = {
    epochOf: async () => 1,
    counts: async () => Object.fromEntries(Object.entries(entries).map(([log, all]) => [log, all.length])),
    async after(log, { seq = 0 }) {
      const all = (entries[log] ?? []).map((entry, n) => ({ id: `e${n + 1}`, seq: n + 1, at: Date.now(), ...entry }));
      return { epoch: 1, head: all.length, seq, expired: 0, entries: all.slice(seq) };
    },
  };
  const watched = Object.entries(assets).map(([uri, choices]) => ({
    log: uri,
    uri,
    choices: { interval: 1, ...choices },
  }));
  const reader = readerOf(airflow({ connection: 'airflow' }), {
    ...structuredClone(memory),
    connectionUrl: async () => table.login,
    watched: { assets: watched, deployedAt, logs },
  });
  const self = {
    ...reader,
    /** Goes through one poll, and gives Airflow's ids of what it found for an asset. */
    async poll(uri = A) {
      const found = [];
      for (self.troubles = undefined; !self.troubles; ) {
        const { messages, troubles } = await reader.next();
        found.push(...messages);
        self.troubles = troubles;
      }
      self.found = found;
      return found.filter((message) => message[ONLY_FOR] === uri).map(({ event }) => event);
    },
    async until(isDone) {
      const ids = [];
      do ids.push(...(await self.poll()));
      while (!isDone(ids));
      return ids;
    },
  };
  return self;
}

describe.concurrent.each(['v2', 'v1'])('the mirror of %s', (api) => {
  test('it begins at the deploy, and an idle poll is one request', async () => {
    const table = await tableOf(api);
    many(150, (n) => table.add(A, ago(HOUR - n)));
    const deployedAt = Date.now();
    const sinceDeploy = table.add(A, { extra: { rows: 3 }, dag: 'load' });
    const mirror = mirrorOf(table, undefined, { deployedAt });
    expect(await mirror.poll()).toEqual([sinceDeploy.id]);
    expect(mirror.found).toMatchObject([{ body: '{"rows":3}', dag: 'load', task: 'copy', run: 'run-1', index: null }]);
    table.requests.length = 0;
    expect(await mirror.poll()).toEqual([]);
    expect(table.requests).toHaveLength(1);
  });

  test('equal timestamps cross the edges of short pages, and a restart', async () => {
    const table = await tableOf(api, { maximum: 7 });
    const mirror = mirrorOf(table);
    await mirror.poll();
    const { micros } = table.begin(A);
    const same = many(30, () => table.add(A, { micros }));
    const { messages } = await mirror.next();
    await mirror.stop();
    const again = mirrorOf(table, undefined, mirror);
    expect([...messages.map(({ event }) => event), ...(await again.poll())]).toEqual(idsOf(same));
    table.shufflesTies = true;
    const fours = many(40, (n) => table.add(A, { micros: micros + 1 + Math.floor(n / 4) }));
    expect((await again.poll()).sort((a, b) => a - b)).toEqual(idsOf(fours));
    expect([await again.poll(), again.gaps]).toEqual([[], []]);
  });

  test('an event that commits late is found, whatever its id and its timestamp', async () => {
    const table = await tableOf(api);
    const mirror = mirrorOf(table);
    await mirror.poll();
    const slow = table.begin(A);
    table.begin(A); // It is rolled back.
    const others = many(120, () => table.add(A));
    expect(await mirror.poll()).toEqual(idsOf(others));
    table.commit(slow);
    expect(await mirror.poll()).toEqual([slow.id]);
    const [behind, ahead] = [table.add(A, ago(HOUR)), table.add(A, ago(-HOUR))];
    expect(await mirror.poll()).toEqual([ahead.id, behind.id]);
    const next = many(15, () => table.add(A));
    expect([await mirror.poll(), await mirror.poll(), mirror.gaps]).toEqual([idsOf(next), [], []]);
  });

  test('a clean-up between two pages, and one that hides a late commit, lose nothing', async () => {
    const table = await tableOf(api, { maximum: 10 });
    many(60, (n) => table.add(B, ago(HOUR - n)));
    const mirror = mirrorOf(table);
    await mirror.poll();
    const slow = table.begin(A);
    const fresh = many(45, () => table.add(A));
    table.onList = () => table.events[0].asset.uri === B && table.events.splice(0, 4);
    expect(await mirror.poll()).toEqual(idsOf(fresh));
    await mirror.until(() => table.events.length === 45);
    await mirror.poll();
    table.events.splice(0, 5);
    table.commit(slow);
    expect([await mirror.poll(), await mirror.poll(), mirror.gaps]).toEqual([[slow.id], [], []]);
  });

  test('a restored database gives its new events, and a gap', async () => {
    const table = await tableOf(api);
    const mirror = mirrorOf(table);
    await mirror.poll();
    many(5, () => table.add(A));
    await mirror.poll();
    const before = idsOf(mirror.found);
    table.restore(2);
    expect(await mirror.poll()).toEqual([]);
    const [slow, ...others] = many(3, () => table.begin(A));
    others.forEach(table.commit);
    expect(await mirror.poll()).toEqual([4, 5]);
    expect(idsOf(mirror.found).filter((id) => before.includes(id))).toEqual([]);
    table.commit(slow);
    expect([await mirror.poll(), await mirror.poll()]).toEqual([[3], []]);
    expect(mirror.gaps).toEqual([{ message: expect.stringContaining('has been restored') }]);
  });

  test('events that were cleaned before they were read are a gap, and an empty answer is none', async () => {
    const table = await tableOf(api);
    const mirror = mirrorOf(table);
    await mirror.poll();
    table.add(A);
    await mirror.poll();
    const all = table.events.splice(0);
    await mirror.poll();
    table.events.push(...all);
    expect([await mirror.poll(), mirror.gaps]).toEqual([[], []]);
    many(4, () => table.add(A));
    table.events.splice(0, 3);
    expect(await mirror.poll()).toEqual([4, 5]);
    expect(mirror.gaps).toEqual([{ message: expect.stringContaining('between 1 and 4') }]);
  });

  test('an added asset begins at its deploy, and "since" goes back once', async () => {
    const table = await tableOf(api);
    const [older, old] = [table.add(A, ago(3 * HOUR)), table.add(A, ago(HOUR))];
    table.add(B, ago(HOUR));
    const first = mirrorOf(table);
    await first.poll();
    const deployedAt = Date.now();
    const [passed] = [table.add(B), table.add(A)];
    await first.poll();
    const second = mirrorOf(table, { [A]: { back: 7_200_000 }, [B]: {} }, { ...first, deployedAt });
    await second.poll();
    expect(second.found.map(({ event }) => event)).toEqual([old.id, passed.id]);
    const third = mirrorOf(table, { [A]: { since: 0 }, [B]: {} }, second);
    expect(await third.poll()).toEqual([older.id]);
    expect(await mirrorOf(table, { [A]: { since: 0 } }, third).poll()).toEqual([]);
  });

  test.each(SEEDS)('commits in any order, also between pages, arrive once (seed %i)', async (seed) => {
    let state = seed;
    const below = (limit) => {
      state = (state * 48_271) % 2_147_483_647;
      return state % limit;
    };
    const table = Object.assign(await tableOf(api, { maximum: 6 }), { shufflesTies: true });
    let mirror = mirrorOf(table);
    await mirror.poll();
    const [open, found] = [[], []];
    const act = () => {
      const event = table.begin(A);
      open.push({ ...event, micros: [event.micros - below(5e6), open.at(-1)?.micros][below(4)] ?? event.micros });
      if (below(10) === 0) open.pop();
      while (open.length > 0 && below(2) === 0) table.commit(open.splice(below(open.length), 1)[0]);
    };
    table.onList = () => below(4) === 0 && act();
    for (let round = 0; round < 6; round++) {
      many(below(10), act);
      if (below(3) === 0) mirror = mirrorOf(table, undefined, mirror);
      found.push(...(await mirror.poll()));
      expect(mirror.gaps).toEqual([]);
    }
    table.onList = () => {};
    open.forEach(table.commit);
    found.push(...(await mirror.poll()));
    expect(found.sort()).toEqual(idsOf(table.events).sort());
  });

  test('the beginning stays at the first deploy while Airflow refuses the login', async () => {
    const table = await tableOf(api);
    const refused = mirrorOf({ login: table.login.replace('stand-in', 'wrong') }, undefined, { deployedAt: 1000 });
    await expect(refused.poll()).rejects.toThrow(/Check the user name/);
    const missed = table.add(A, ago(HOUR));
    expect(await mirrorOf(table, undefined, refused).poll()).toEqual([missed.id]);
  });

  test('events are sent in order and once, through a lost answer and a restart, and never come back', async () => {
    const table = await tableOf(api);
    const checks = [{ name: 'rows', passed: false }];
    const mirrored = { source: { watcher: 'airflow:other', airflow: { event: 9 } } };
    const entries = { [A]: [{ extra: { n: 1 }, partition: 'eu' }, { checks }, mirrored, { extra: { n: 2 } }] };
    const sending = { [A]: { send: true } };
    const first = mirrorOf(table, sending, { entries });
    table.spoil(/POST .*events/, { status: 500, after: true });
    await first.poll();
    expect(first.troubles).toEqual([
      { log: A, kind: 'send', message: expect.stringMatching(/^event 1 has not been sent .* status 500/) },
    ]);
    const crashed = structuredClone(first.memory);
    expect(await first.until(() => first.troubles.length === 0)).toEqual([]);
    entries[A].push({ checks, extra: { n: 3 }, released: { seq: 2 } }, { ...mirrored, checks, released: { seq: 3 } });
    const second = mirrorOf(table, sending, { entries, memory: crashed });
    expect([await second.poll(), await second.poll()]).toEqual([[], []]);
    expect(table.extrasOf(A)).toMatchObject([
      { n: 1, tidegate: { seq: 1, id: 'e1', partition: 'eu' } },
      { n: 2, tidegate: { seq: 4 } },
      { n: 3, tidegate: { seq: 5 } },
    ]);
    // Neither a task that copies the mark, nor an event of another Tidegate, is an echo.
    const copied = table.add(A, { extra: table.extrasOf(A)[0], dag: 'load' });
    const foreign = table.add(A, { extra: { tidegate: { log: 'another', seq: 1 } } });
    expect(await second.poll()).toEqual([copied.id, foreign.id]);
  });
});

describe.concurrent('assets', () => {
  test('they match by URI or name, and one that Airflow lacks is reported and holds up no other', async () => {
    const table = await tableOf('v2', { uris: [A] });
    table.declare('postgres://db:5432/shop/public/orders', 'orders');
    table.declare(A, 'a_again');
    const [spelt, typo] = ['postgresql://db/shop/public/orders', 's3://shop/aa'];
    const assets = { [typo]: { send: true }, [A]: { send: true }, [spelt]: {}, orders: {}, own: { uri: 'a_again' } };
    const mirror = mirrorOf(table, assets, { entries: { [typo]: [{}], [A]: [{}] } });
    await mirror.poll();
    const message = expect.stringContaining(`Did you mean "${A}"?`);
    expect(mirror.troubles).toEqual(['send', 'read'].map((kind) => ({ log: typo, kind, message })));
    expect(table.extrasOf(A)).toHaveLength(1);
    table.events.length = 0;
    for (const each of table.assets) table.add(A, { asset: each });
    await mirror.poll();
    expect(mirror.found.map((each) => each[ONLY_FOR])).toEqual([A, spelt, 'orders', A, 'own']);
    expect(matchKey('s3://b/k/?flag&b=1')).toBe(matchKey('s3://b/k?b=1'));
  });

  test('after a restore that gave its id to another asset, an event still goes to its own', async () => {
    const table = await tableOf('v2');
    const entries = { [A]: [] };
    const mirror = mirrorOf(table, { [A]: { send: true } }, { entries });
    await mirror.poll();
    [table.assets[0].id, table.assets[1].id] = [2, 1];
    entries[A].push({});
    await mirror.poll();
    expect([table.extrasOf(A).length, table.extrasOf(B).length]).toEqual([1, 0]);
  });

  test('after a request with no answer, even a new connection leaves Airflow time to commit', async () => {
    const table = await tableOf('v2');
    const options = { entries: { [A]: [{}] } };
    const first = mirrorOf(table, { [A]: { send: true } }, options);
    table.spoil(/POST .*events/, { status: 504 });
    await first.poll();
    const [place] = Object.values(first.memory.positions).filter(({ notBefore }) => notBefore);
    for (const [notBefore, sent] of [
      [Date.now() + HOUR, 0],
      [Date.now(), 1],
    ]) {
      place.notBefore = notBefore;
      await mirrorOf(table, { [A]: { send: true } }, { ...options, memory: first.memory }).poll();
      expect(table.events).toHaveLength(sent);
    }
  });

  test('an event that Airflow cannot list is reported, and comes when it can', async () => {
    const table = await tableOf('v2');
    const mirror = mirrorOf(table);
    await mirror.poll();
    const [hidden, slow] = [table.begin(A, { isUnlistable: true }), table.begin(A)];
    table.add(A);
    await mirror.poll();
    [hidden, slow].forEach(table.commit);
    expect(await mirror.poll()).toEqual([slow.id]);
    expect(mirror.troubles).toMatchObject([{ message: expect.stringContaining('has no start date') }]);
    hidden.isUnlistable = false;
    expect(await mirror.until(() => mirror.troubles.length === 0)).toEqual([hidden.id]);
  });

  test('the newest event is no gap if it becomes listable just as the mirror searches for it', async () => {
    const table = await tableOf('v2');
    const mirror = mirrorOf(table);
    await mirror.poll();
    const hidden = table.add(A, { isUnlistable: true });
    expect(await mirror.poll()).toEqual([]);
    table.onList = (query) => {
      if (query.timestamp_gte) hidden.isUnlistable = false;
    };
    expect(await mirror.until((ids) => ids.length > 0)).toEqual([hidden.id]);
    expect([mirror.gaps, mirror.troubles]).toEqual([[], []]);
  }, 60_000);

  test('events that come between the count and the rows of a new mirror are no gap', async () => {
    const table = await tableOf('v2');
    table.add(A, ago(HOUR));
    table.onCounted = (query) => query.order_by === '-timestamp' && table.events.length < 3 && table.add(A);
    const mirror = mirrorOf(table);
    expect([...(await mirror.poll()), ...(await mirror.poll()), ...(await mirror.poll())]).toEqual([2, 3]);
    expect(mirror.gaps).toEqual([]);
  });

  test('a thousand share one watcher, one poll and one small report', async () => {
    const uris = many(1000, (n) => `s3://lake/table-${n}`);
    const assets = uris.map((uri, n) => asset(uri, { watch: airflow({ connection: 'af', send: n === 0 }) }));
    const { watchers } = compileProject('many', [
      assets,
      asset(uris[1], { watch: airflow({ connection: 'af' }) }),
    ]).spec;
    expect(watchers).toMatchObject([{ name: 'airflow:af', logs: { length: 1000 }, sends: [assets[0].spec.log] }]);

    const table = await tableOf('v2', { uris: uris.slice(0, 100) });
    const entries = {};
    const mirror = mirrorOf(table, Object.fromEntries(uris.map((uri) => [uri, { send: true }])), { entries });
    await mirror.poll();
    table.requests.length = 0;
    await mirror.poll();
    expect(table.requests.filter((request) => request.endsWith('events'))).toHaveLength(1);
    entries[uris[99]] = [{}];
    await mirror.poll();
    expect(table.extrasOf(uris[99])).toHaveLength(1);
    const packed = packTroubles(mirror.troubles, String);
    expect(JSON.stringify(packed).length).toBeLessThan(16_000);
    expect(new Set(unpackTroubles(packed, uris).map(({ log }) => log))).toEqual(new Set(uris.slice(100)));
  });
});

test('two projects may mirror an asset, but only one may send its events', () => {
  const projectOf = (name, send) =>
    outlineOf(compileProject(name, [asset(A, { watch: airflow({ connection: 'af', send }) })]).spec);
  expect(() => checkProject(projectOf('two', false), [projectOf('one', true)])).not.toThrow();
  expect(() => checkProject(projectOf('two', true), [projectOf('one', true)])).toThrow(
    `the project "one" already sends the events of "${A}"`,
  );
});

test('a position fits a cursor however many ids are left out', () => {
  const position = emptyPosition(0);
  for (let n = 0; n < 2000; n++) markRead(position, { id: 1e14 + 3 * n, micros: n });
  expect(() => toJson(position, 'the cursor', LIMITS.cursorBytes - 200)).not.toThrow();
  expect([5996, 5997].map((id) => isUnread(position, { id: 1e14 + id, micros: 5 }))).toEqual([true, false]);
});

test.each([
  [undefined, 'airflow() needs the name of a connection'],
  [{ connection: 'https://ann:secret@host' }, /^airflow\(\) needs the name of a connection[^@]*$/],
  [{ connection: 'af', sned: true }, 'Did you mean "send"?'],
  [{ connection: 'af', send: 'yes' }, 'airflow(): send must be true or false, got "yes".'],
  [{ connection: 'af', since: '2026-02-30' }, 'airflow(): since must be a Date or an ISO time'],
  [{ connection: 'af', since: 'yesterday' }, 'airflow(): since must be a positive duration'],
])('airflow(%j) is refused', (options, message) => {
  expect(() => airflow(options)).toThrow(message);
});
