import { expect, test } from 'vitest';
import { z } from 'zod';
import { all, asset, cron, dag, every, TidegateError } from '../../src/index.js';

const a = asset('s3://t/a', { name: 'a' });
const b = asset('s3://t/b', { name: 'b' });
const day = { grain: 'day' };

const MISTAKES = {
  'assets as a schedule': { schedule: [a] },
  'a duration in two units': { on: a.maxAge('1h30m') },
  'an invalid cron': { schedule: '61 * * * *' },
  'a cron that never fires': { schedule: '0 0 30 2 *' },
  'an invalid resetAt': { on: a, resetAt: 'daily' },
  'an invalid expect': { on: a, expect: [{ by: '0 25 * * *' }] },
  "a schedule's unknown zone": { schedule: cron('@daily', { timezone: 'Asia/Seul' }) },
  "a partition's unknown zone": { on: a, partition: { ...day, timezone: 'Mars' } },
  'a negative period': { schedule: every('-1h') },
  'a negative maxAge': { on: a.maxAge('-1h') },
  'a negative waitAtMost': { on: all(a, b.waitAtMost(-1)) },
  'a negative quiet': { on: a, debounce: { quiet: -5 } },
  'a negative window': { on: a, rateLimit: { runs: 1, per: '-1m' } },
  'a negative deadline': { on: a, deadlines: [{ from: 'queued', after: '-1m' }] },
  'an unknown operator': { on: a.where({ rows: { above: 1 } }) },
  'an unknown batch': { on: a, batch: 'first' },
  'on with waitFor': { schedule: '@daily', on: a, waitFor: b },
  'waitFor with no schedule': { waitFor: a },
  'catchup with no schedule': { on: a, catchup: true },
  'debounce with no input': { schedule: '@daily', debounce: { quiet: '1m' } },
  'onLate with no partitions': { on: a, onLate: 'ignore' },
  'maxWait under quiet': { on: a, debounce: { quiet: '5m', maxWait: '1m' } },
  'passive and sticky': { on: all(a, b.passive().sticky()) },
  'passive and waitAtMost': { on: all(a, b.passive().waitAtMost('1h')) },
  'only passive inputs': { on: a.passive() },
  'one input in two ways': { on: all(a, a.sticky()) },
  'a rollup with no partitions': { on: a.rollup({ from: 'hour' }) },
  'a rollup from a coarser grain': { on: a.rollup({ from: 'month' }), partition: day },
  'a min that no day reaches': { on: a.rollup({ from: 'hour', min: 26 }), partition: day },
  'a fan-out past the limit': { on: a.fanOut({ from: 'year' }), partition: { grain: 'hour' } },
  'plain keys with a schedule': { schedule: '@daily', partition: 'key' },
  'an offset with no schedule': { on: a, partition: { ...day, offset: -1 } },
  'airflow 72518, a logical date that no run has': { on: a, deadlines: [{ from: 'logicalDate', after: '1h' }] },
  'both by and every': { on: a, expect: [{ by: '@daily', every: '1h' }] },
  'params with no default': { on: a, params: z.object({ region: z.string() }) },
};

function refusalOf(options) {
  try {
    dag('sales', options, () => {});
  } catch (error) {
    if (error instanceof TidegateError) return error.message;
    throw error;
  }
  return 'accepted';
}

test('each mistake is refused with the DAG, the option and the remedy', () => {
  const refusals = Object.entries(MISTAKES).map(([name, options]) => `${name}\n  ${refusalOf(options)}\n`);
  for (const refusal of refusals) expect(refusal).toContain('\n  dag "sales": ');
  return expect(refusals.join('')).toMatchFileSnapshot('refusals.txt');
});
