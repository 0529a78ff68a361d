import { expect, test } from 'vitest';
import { calendarLines } from '../../src/cli/render/calendar.js';

function draw(grain, states) {
  const keys = Object.entries(states).map(([key, state]) => ({ key, state }));
  return calendarLines({ dag: 'd', grain, timezone: 'America/New_York', keys }).slice(2, -2);
}

test('an hour that repeats has two symbols, and one that is skipped has none', () => {
  const autumn = { '2026-11-01T04:00Z': 'done', '2026-11-01T06:00Z': 'failed', '2026-11-01T07:00Z': 'running' };
  expect(draw('hour', autumn)[1]).toMatch(/^2026-11-01 {2}✓ {2}·✗ ▶ +25 hours$/);
  const spring = { '2026-03-08T05:00Z': 'done', '2026-03-08T07:00Z': 'waiting' };
  expect(draw('hour', spring)[1]).toMatch(/^2026-03-08 {2}✓ {2}· {5}○ +23 hours$/);
});

test('days stand under their weekdays', () => {
  expect(draw('day', { '2026-10-02': 'done', '2026-10-05': 'failed' }).slice(0, 4)).toEqual([
    'Oct 2026',
    'Mo  Tu  We  Th  Fr  Sa  Su',
    '             1   2✓  3·  4·',
    ' 5✗  6   7   8   9  10  11',
  ]);
});

test.each([
  ['week', '2026-W52', '2027-W02', [`2026  ${' '.repeat(56)}✓·`, '2027  ·✗']],
  ['month', '2026-11', '2027-02', [`2026  ${' '.repeat(40)}✓   ·`, '2027  ·   ✗']],
  ['quarter', '2026-Q3', '2027-Q1', ['2026          ✓   ·', '2027  ✗']],
  ['year', '2026', '2027', ['2026  ✓', '2027  ✗']],
  ['key', 'eu', 'us', ['✓ eu', '✗ us']],
])('rows by %s', (grain, first, last, rows) => {
  expect(draw(grain, { [first]: 'done', [last]: 'failed' }).slice(-2)).toEqual(rows);
});
