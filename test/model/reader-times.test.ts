import { expect, test } from 'vitest';
import { describeFailure } from '../../src/core/assets/wording.js';
import { withWatchers } from '../../src/core/dags/explain/watchers.js';
import { toTimeRange } from '../../src/core/time/range.js';
import { isoInZone } from '../../src/core/time/zone.js';
import { withTimes } from '../../src/model/base/sentences.js';
import { iso } from '../../src/model/base/time.js';

const AT = '2026-10-18T21:00:00.000Z';

test("a sentence's instants are shown in a zone, and its keys, values and commands are not", () => {
  const shown = (text) => withTimes(text, () => 'TIME');
  expect(shown(`The next tick is at ${AT}. It is paused since ${AT}; it ends (${AT})`)).toBe(
    'The next tick is at TIME. It is paused since TIME; it ends (TIME)',
  );
  for (const kept of [
    `key "a ${AT} b"`,
    `partition ${AT}`,
    `backfill d --from ${AT} --to ${AT}`,
    `s3://b/${AT}`,
    `at ${AT}.csv`,
    'for 2026-10-18T21:00Z',
    'on 2026-10-18',
    'at 2026-99-18T21:00:00.000Z',
  ])
    expect(shown(kept)).toBe(kept);
});

test("an instant in a user's own error or check message stays as it was written", () => {
  const own = `no row (of 3) since ${AT}`;
  const watcher = {
    name: 'feed',
    state: 'stalled',
    error: own,
    inputs: [{ uri: 'orders', name: 'orders' }],
    sent: [],
    dead: [],
    problems: [],
  };
  for (const passedOn of [
    describeFailure('orders', { seq: 2, check: 'recent', message: own, partition: null }),
    withWatchers({ summary: '', holds: [] }, [watcher], []).holds[0].message,
    `task "load" failed: ${own}`,
    `0 replayed, and 1 failed again: ${own}`,
    `its ticks cannot be worked out: ${own}`,
    `dags.ts: ${own}`,
  ])
    expect(withTimes(`It was due at ${AT}. ${passedOn}`, () => 'TIME')).toBe(`It was due at TIME. ${passedOn}`);
});

test.each([
  ['UTC', AT, '2026-10-18T21:00:00Z'],
  ['Asia/Kathmandu', AT, '2026-10-19T02:45:00+05:45'],
  ['America/New_York', '2026-11-01T05:30Z', '2026-11-01T01:30:00-04:00'],
  ['America/New_York', '2026-11-01T06:30Z', '2026-11-01T01:30:00-05:00'],
])('in %s, %s is %s', (zone, at, shown) => {
  expect(isoInZone(Date.parse(at), zone)).toBe(shown);
});

test('a range takes times, whole dates and ages, and refuses anything else', () => {
  const read = (options, zone) => Object.values(toTimeRange(options, Date.parse(AT), zone)).map(iso);
  expect(read({ since: '2026-10-18', until: '2026-10-18' }, 'Asia/Seoul')).toEqual([
    '2026-10-17T15:00:00.000Z',
    '2026-10-18T15:00:00.000Z',
  ]);
  expect(read({ since: '12h', until: new Date(AT) })).toEqual(['2026-10-18T09:00:00.000Z', AT]);
  expect(read({ since: '2026-10-19T06:00:00 09:00', until: '2026-10-18T21:00' })).toEqual([AT, AT]);
  for (const since of ['yesterday', '2026-02-30', '', 12, null, new Date(Number.NaN)])
    expect(() => read({ since })).toThrow('since must be a time such as');
  expect(() => read({ since: '1h', until: '2h' })).toThrow('runs backwards');
});
