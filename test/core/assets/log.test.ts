import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { appendBatch, handleLogSignal } from '../../../src/core/assets/append.js';
import { deliveriesDue, markDelivered, nextRetry } from '../../../src/core/assets/deliveries.js';
import { afterSealing, blockStart, fullPages, markSealed } from '../../../src/core/assets/pages.js';
import { nothingSeen, recordId, seenSince } from '../../../src/core/assets/seen-ids.js';
import { configureLog, newLog } from '../../../src/core/assets/state.js';
import { asset } from '../../../src/index.js';
import { sizeOf } from '../../../src/model/base/json.js';
import { copy } from '../dags/driver.js';

const SEEDED = { seed: 1, numRuns: 80 };
const logOf = (options = {}, subscribers = []) =>
  newLog({ revision: 1, spec: asset('s3://t/a', options).spec, subscribers }, 1);
const ids = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const countNew = (seen, list) => list.filter((id) => recordId(seen, id, 5)).length;
const filler = ids(21_000, (n) => `file-${n}`);

describe('duplicates', () => {
  test('a publish that arrives both as an update and as a signal counts once, and so does its bad event', () => {
    const message = { name: 'publish', body: [{ id: 'a' }, { id: 'b', extra: 1 }], offer: 'first' };
    let log = logOf();
    handleLogSignal(log, message, 5);
    log = copy(log);
    handleLogSignal(log, message, 6);
    expect([log.head, log.duplicates, log.rejects.head]).toEqual([1, 0, 1]);
    for (const offer of ids(200, String)) handleLogSignal(log, { name: 'publish', body: { id: 'a' }, offer }, 7);
    expect([log.head, log.duplicates, log.offers.length]).toEqual([1, 200, 50]);
  });

  test('an id is a duplicate exactly if it came before, across restores', () => {
    const id = fc.oneof(
      fc.tuple(fc.constantFrom('p', 'q', 'p:1', '', '__proto__'), fc.nat(12)).map((parts) => parts.join(':')),
      fc.constantFrom('p:01', 'p:-1', 'p:1.0', 'p:1\n', 'P:1', 'p:9007199254740992', 'p:9007199254740993'),
      fc.string({ maxLength: 2 }),
    );
    fc.assert(
      fc.property(fc.array(fc.tuple(id, fc.boolean()), { maxLength: 80, size: 'max' }), (steps) => {
        let seen = nothingSeen();
        const known = new Set();
        for (const [each, restore] of steps) {
          if (restore) seen = copy(seen);
          expect(recordId(seen, each, 0)).toBe(!known.has(each));
          known.add(each);
        }
      }),
      SEEDED,
    );
  });

  test('the newest 20,000 ids are remembered, and the log says when it has forgotten some', () => {
    const seen = nothingSeen();
    expect(countNew(seen, filler.slice(0, 20_000))).toBe(20_000);
    expect(seenSince(seen)).toBeNull();
    expect(countNew(seen, filler.slice(20_000))).toBe(1000);
    expect(countNew(copy(seen), filler.slice(-20_000))).toBe(0);
    expect(seenSince(seen)).toBe(5);
    expect(recordId(seen, filler[0], 5)).toBe(true);
  });

  test('a quiet log, which searches its ids and builds no set of them, remembers and forgets the same ones', () => {
    const busy = nothingSeen();
    countNew(busy, filler.slice(0, 20_450));
    let quiet = copy(busy);
    for (const list of [filler.slice(20_400, 20_550), filler.slice(450, 550)]) {
      quiet = copy(quiet);
      expect([countNew(quiet, list), quiet]).toEqual([countNew(busy, list), busy]);
    }
  });

  test('counted ids are remembered in any order, past any number of ids that only look counted', () => {
    const seen = nothingSeen();
    const counted = ids(300, (n) => `producer:${(n * 7) % 300}`);
    const lookalikes = ids(21_000, (n) => (n % 2 ? `order-${n}:${n}` : `order:${n}`));
    expect(countNew(seen, [...counted, ...lookalikes])).toBe(21_300);
    expect(countNew(copy(seen), counted)).toBe(0);
    expect(countNew(seen, ['producer:300', 'order:1', 'order:20997'])).toBe(3);
  });

  test("a producer's newest ids are remembered however many gaps came before them", () => {
    const seen = nothingSeen();
    const gappy = ids(900, (n) => `topic:${n}`).filter((_, n) => n % 3 > 0);
    const newest = ids(100, (n) => `topic:${1000 + n}`);
    countNew(seen, [...gappy, ...newest, ...filler]);
    expect(countNew(seen, newest)).toBe(0);
  });

  test('a log at its fullest carries less than 1 MB', () => {
    const subscribers = ids(500, (n) => `dag-${n}`.padEnd(100, 'x'));
    const state = logOf({ meta: { text: 'x'.repeat(16_000) } }, subscribers);
    const sparse = ids(25_000, (n) => `p${n % 1000}:${10 ** 14 + n * 2}`);
    expect(countNew(state.seen, sparse)).toBe(25_000);
    appendBatch(state, Array(40).fill({ extra: { text: 'x'.repeat(65_000) } }), 5);
    for (let i = 0; i < 100; i++) handleLogSignal(state, { name: 'x'.repeat(5000), body: null }, 5);
    expect(sizeOf(afterSealing(state))).toBeLessThan(1024 * 1024);
  });
});

test('pages are the same however sealing is timed, and the newest event is in none', () => {
  const seal = (state) => {
    const pages = [];
    for (;;) {
      const next = fullPages(state, { from: 1, to: state.head });
      if (next.length === 0) return pages;
      pages.push(...next.map(({ newest, entries }) => [entries[0].seq, entries.at(-1).seq, newest]));
      markSealed(state, pages.at(-1)[1]);
    }
  };
  const batch = fc.oneof(
    fc.tuple(fc.integer({ min: 1, max: 400 }), fc.nat(50), fc.boolean()),
    fc.tuple(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 20_000, max: 65_000 }), fc.boolean()),
  );
  fc.assert(
    fc.property(fc.array(batch, { minLength: 3, maxLength: 8 }), (batches) => {
      const [eager, late] = [logOf(), logOf()];
      const pages = batches.flatMap(([count, bytes, sealNow], at) => {
        const events = Array(count).fill({ extra: { text: 'x'.repeat(bytes) } });
        for (const state of [eager, late]) appendBatch(state, events, at);
        return sealNow ? seal(eager) : [];
      });
      pages.push(...seal(eager));
      expect(afterSealing(late)).toEqual(eager);
      expect(seal(late)).toEqual(pages);
      expect([...pages.map(([from]) => from), eager.tail[0].seq]).toEqual([1, ...pages.map(([, to]) => to + 1)]);
      for (const [from, to] of pages) expect(blockStart(to)).toBe(blockStart(from));
    }),
    { ...SEEDED, numRuns: 12 },
  );
});

test('no message makes a log throw, and each published value is logged, a duplicate or reported', () => {
  const junk = fc.anything({ withNullPrototype: true, maxDepth: 2 });
  const fields = ['id', 'extra', 'at', 'source', 'step', 'asset', 'aliases', '$tidegate.unreadable'];
  const body = fc.oneof(junk, fc.dictionary(fc.constantFrom(...fields), junk, { maxKeys: 2 }));
  fc.assert(
    fc.property(fc.constantFrom('publish', 'publish', 'configure', 'other'), body, (name, value) => {
      const state = logOf();
      const count = handleLogSignal(state, { name, body: value }, 5);
      expect(state.head + state.duplicates + state.problems.count).toBe(count);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test('a batch with one bad event leaves no trace', () => {
  const state = logOf({ schema: z.object({ rows: z.number() }) });
  const good = { id: 'e', extra: { rows: 1 } };
  expect(() => appendBatch(state, [good, { extra: { rows: '12' } }], 5)).toThrow(
    'event 2: extra.rows must be a number, got "12".',
  );
  expect(appendBatch(state, [good, good], 5)).toEqual([1, null]);
});

test('a new subscriber starts at the head, and a failing one backs off alone', () => {
  const state = logOf({}, ['dead']);
  const due = (lane, now) => deliveriesDue(state, lane, now).map(({ dags, delivery }) => [...dags, delivery.from]);
  appendBatch(state, [{}], 5);
  markDelivered(state, deliveriesDue(state, 'healthy', 5), [['dead', 'gone']], 5);
  configureLog(state, { revision: 0, spec: state.spec, subscribers: [] }, 1);
  expect([nextRetry(state), due('failing', 254), due('failing', 255)]).toEqual([255, [], [['dead', 1]]]);
  configureLog(state, { revision: 2, spec: state.spec, subscribers: ['dead', 'new'] }, 1);
  appendBatch(state, [{}], 6);
  expect(due('healthy', 6)).toEqual([['new', 2]]);
});

describe('a DAG that subscribes again', () => {
  const DAY = 86_400_000;
  /** The DAG `a` has been told of 2 of 3 events when `leaving` drops it. Two more come before `returning`. */
  function cursorsAfter(leaving, returning, days = 1) {
    const state = logOf({}, ['a']);
    appendBatch(state, [{}, {}, {}], 1);
    state.subscribers['dag:a'].cursor = 2;
    if (leaving) configureLog(state, { revision: 2, spec: state.spec, subscribers: [], ...leaving }, 1);
    appendBatch(state, [{}, {}], 1);
    const restored = copy(state);
    for (const [index, config] of [returning].flat().entries())
      configureLog(restored, { revision: 3 + index, spec: state.spec, ...config }, days * DAY);
    return Object.values(restored.subscribers).map(({ cursor }) => cursor);
  }

  test('goes on from its place if it was retired within 31 days, and otherwise from the head', () => {
    expect(cursorsAfter({ retiring: ['a'] }, { subscribers: ['a', 'b'] }, 30)).toEqual([2, 5]);
    expect(cursorsAfter({ retiring: ['a'] }, { subscribers: ['a'] }, 32)).toEqual([5]);
    expect(cursorsAfter({}, { subscribers: ['a'] })).toEqual([5]);
  });

  test('under a new id takes over the place of the old one, once', () => {
    const renaming = { subscribers: ['b'], renamed: [['b', 'a']], retiring: ['a'] };
    expect(cursorsAfter(null, renaming)).toEqual([2]);
    expect(cursorsAfter({ retiring: ['a'] }, renaming)).toEqual([2]);
    expect(cursorsAfter(null, [renaming, { subscribers: ['b', 'a'] }])).toEqual([2, 5]);
  });
});
