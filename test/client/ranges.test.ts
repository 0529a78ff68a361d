import fc from 'fast-check';
import { expect, test } from 'vitest';
import { coverageLines } from '../../src/cli/render/assets/series.js';
import { LogReader } from '../../src/client/assets/log-reader.js';
import { readRange } from '../../src/client/assets/range-reader.js';
import { toListQuery, wholeEvents } from '../../src/client/assets/ranges.js';
import { addEntry } from '../../src/core/assets/append.js';
import { fullPages, hasFullPage, markSealed, readTail } from '../../src/core/assets/pages.js';
import { newLog } from '../../src/core/assets/state.js';
import { asset } from '../../src/index.js';
import { iso, MINUTE } from '../../src/model/base/time.js';

const { spec } = asset('s3://t/a');
const ALL = { since: -Infinity, until: Infinity, limit: 100_000, before: Infinity, mostReads: 1000 };

/** A log with an event each minute, and its sealed pages. `late` gives the minutes of those that are out of order. */
function logOf(length, { late = {}, large = 0, unnoted = 0 } = {}) {
  const state = newLog({ revision: 1, spec, subscribers: [] }, 1);
  const pages = new Map();
  for (let seq = 1; seq <= length; seq++) {
    const extra = seq <= large ? { text: 'x'.repeat(2000) } : undefined;
    addEntry(state, { at: iso((late[seq] ?? seq) * MINUTE), extra }, seq * MINUTE);
    if (seq <= unnoted) delete state.late;
  }
  const entries = [...state.tail];
  while (hasFullPage(state)) {
    const full = fullPages(state, { from: 1, to: length + 1 });
    for (const page of full) pages.set(page.entries[0].seq, page);
    markSealed(state, full.at(-1).entries.at(-1).seq);
  }
  return { state, pages, entries };
}

/** The real reader, with its three calls to Temporal answered from memory. */
function readerOf({ state, pages }) {
  const reader = new LogReader(null, spec.log);
  const counted =
    (answer) =>
    async (...args) => {
      reader.reads++;
      return answer(...args);
    };
  return Object.assign(reader, {
    tail: counted((from = 1, to = 0) => readTail(state, { from, to })),
    page: counted((_epoch, start) => pages.get(start)),
    firstPageAfter: counted((_epoch, start, to) => [...pages.keys()].find((seq) => seq > start && seq <= to)),
  });
}

const seqsOf = ({ entries }) => entries.map(({ seq }) => seq);
const minutes = (since, until) => ({ ...ALL, since: since * MINUTE, until: until * MINUTE });

test('paging through any range gives exactly its events, and never hides that some have expired', async () => {
  const LENGTH = 2700;
  const minute = fc.integer({ min: 1, max: LENGTH });
  const late = Object.fromEntries(fc.sample(fc.tuple(minute, minute), { seed: 1, numRuns: 120 }));
  const logs = [logOf(LENGTH), logOf(LENGTH, { late, large: 700 }), logOf(LENGTH, { late, unnoted: 1500 })];
  const paging = fc.record({ limit: fc.constantFrom(100, 512, 9999), mostReads: fc.constantFrom(6, 1000) });
  const gone = fc.array(fc.nat(8), { maxLength: 4 });
  const property = fc.asyncProperty(
    fc.nat(logs.length - 1),
    minute,
    minute,
    paging,
    gone,
    async (which, a, b, size, lost) => {
      const log = logs[which];
      const pages = new Map([...log.pages].filter((_, index) => !lost.includes(index)));
      const kept = new Set([...[...pages.values()].flatMap(seqsOf), ...log.state.tail.map(({ seq }) => seq)]);
      const query = { ...minutes(Math.min(a, b), Math.max(a, b)), ...size };
      const wanted = log.entries.filter(({ at }) => at >= query.since && at < query.until).map(({ seq }) => seq);
      const parts = [];
      do
        parts.unshift(await readRange(readerOf({ ...log, pages }), { ...query, before: parts[0]?.before ?? Infinity }));
      while (parts[0].cutBy && parts.length < 200);
      expect(parts.flatMap(seqsOf)).toEqual(wanted.filter((seq) => kept.has(seq)));
      const isSaid = parts.some(({ expiredUntil }) => expiredUntil !== null);
      if (wanted.some((seq) => !kept.has(seq))) expect(isSaid).toBe(true);
      if (pages.size === log.pages.size) expect(isSaid).toBe(false);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('an old range reads a handful of 60 pages, and still finds an event that came weeks late', async () => {
  const reader = readerOf(logOf(31_000, { late: { 25000: 702 } }));
  const range = await readRange(reader, minutes(700, 704));
  expect(seqsOf(range)).toEqual([700, 701, 702, 703, 25_000]);
  expect(range).toMatchObject({ cutBy: null, before: null, expiredUntil: null });
  expect(reader.reads).toBeLessThan(12);
});

async function between(reader, since, until) {
  const [seqs, gaps] = [[], []];
  for await (const { seq } of reader.between(since * MINUTE, until * MINUTE, (gap) => gaps.push(gap))) seqs.push(seq);
  return { seqs, gaps };
}

test("a task's read of a range gives exactly its events in order, or reports a gap", async () => {
  const minute = fc.integer({ min: 1, max: 2700 });
  const late = Object.fromEntries(fc.sample(fc.tuple(minute, minute), { seed: 2, numRuns: 120 }));
  const logs = [{}, { late: { 1300: 5, 2699: 600 } }, { late, large: 700 }, { late, unnoted: 1500 }].map((options) =>
    logOf(2700, options),
  );
  const gone = fc.array(fc.nat(8), { maxLength: 3 });
  const property = fc.asyncProperty(fc.nat(logs.length - 1), minute, minute, gone, async (which, a, b, lost) => {
    const log = logs[which];
    const pages = new Map([...log.pages].filter((_, index) => !lost.includes(index)));
    const [since, until] = [Math.min(a, b), Math.max(a, b)];
    const wanted = log.entries.filter(({ at }) => at >= since * MINUTE && at < until * MINUTE).map(({ seq }) => seq);
    const { seqs, gaps } = await between(readerOf({ ...log, pages }), since, until);
    if (pages.size === log.pages.size) expect(gaps).toEqual([]);
    if (gaps.length === 0) expect(seqs).toEqual(wanted);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a task's read of an old range takes a handful of 60 pages, and finds an event that came weeks late", async () => {
  const reader = readerOf(logOf(31_000, { late: { 25000: 702 } }));
  expect(await between(reader, 700, 704)).toEqual({ seqs: [700, 701, 702, 703, 25_000], gaps: [] });
  expect(reader.reads).toBeLessThan(12);
});

test('a range says what it lacks, and a bare list of it is refused', async () => {
  const log = logOf(2000);
  log.pages.delete(1);
  const read = (query) => readRange(readerOf(log), query);
  expect(await read(minutes(513, 600))).toMatchObject({ cutBy: null, expiredUntil: null });
  expect(await read({ ...minutes(600, 610), limit: 10 })).toMatchObject({ cutBy: null });
  expect(await read({ ...minutes(600, 610), limit: 9 })).toMatchObject({ cutBy: 'limit', before: 601 });

  const expired = await read(minutes(500, 515));
  expect(seqsOf(expired)).toEqual([513, 514]);
  expect(coverageLines(expired)).toEqual([
    'Events up to 1970-01-01T08:32:00Z have expired, so some may be missing here.',
  ]);
  expect(() => wholeEvents(spec, { ...expired, events: [] }, minutes(500, 515))).toThrow('have expired, so this range');

  const paused = await read({ ...ALL, partition: 'none', mostReads: 3 });
  expect(paused).toMatchObject({ entries: [], cutBy: 'reads', before: 1025 });
  expect(() => wholeEvents(spec, { ...paused, events: [] }, ALL)).toThrow('the limit');
});

test('a bare list with a start and no limit has the whole range, or is refused', async () => {
  const list = async (length, options) => {
    const query = toListQuery({ since: new Date(0), ...options });
    const { entries, ...coverage } = await readRange(readerOf(logOf(length)), query);
    return wholeEvents(spec, { events: entries, ...coverage }, query);
  };
  expect(await list(300)).toHaveLength(300);
  expect(await list(300, { limit: 20 })).toHaveLength(20);
  await expect(list(10_001)).rejects.toThrow('has more than 10000 events');
});
