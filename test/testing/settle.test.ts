import { expect, test } from 'vitest';
import { any, asset } from '../../src/index.js';
import { simulate } from '../../src/testing/index.js';
import { a, at, b, c, holds, pipeline, transcript } from './support.js';

const middle = asset('s3://t/middle');

/** a feeds "quick" and, two DAGs deep, "slow". Both feed "d". */
function diamond(foot = {}, shared = {}) {
  const dags = [
    pipeline('quick', { on: a, ...shared }, b),
    pipeline('first', { on: a, ...shared }, middle),
    pipeline('slow', { on: middle, ...shared }, c),
    pipeline('d', { on: any(b, c), settle: true, ...shared, ...foot }),
  ];
  return simulate(dags, { now: at('00:00') });
}

function finish(sim, ...dags) {
  for (const id of dags) {
    sim.advance('10m');
    sim.finish(id);
  }
}

test('dagster 14327: the foot runs once for each change, with both branches', () => {
  const sim = diamond();
  sim.publish(a);
  finish(sim, 'quick');
  expect(holds(sim)).toEqual([['settle', at('01:10')]]);
  finish(sim, 'first', 'slow');
  sim.publish(a);
  finish(sim, 'first', 'slow', 'quick');
  expect(transcript(sim)).toEqual(['00:30 b1 c1', '01:00 b2 c2']);
});

test('a branch that fails holds it no longer', () => {
  const sim = diamond();
  sim.publish(a);
  finish(sim, 'quick');
  sim.finish('first', 'failed');
  expect(transcript(sim)).toEqual(['00:10 b1']);
});

test.each([
  [true, '01:10'],
  [{ maxWait: '5m' }, '00:15'],
])('a stuck branch holds it for the longest wait (%o)', (settle, time) => {
  const sim = diamond({ settle });
  sim.publish(a);
  finish(sim, 'quick');
  sim.advance('1d');
  expect(transcript(sim)).toEqual([`${time} b1`]);
});

test('hours spent waiting for a slot do not use up the wait for the next change', () => {
  const sim = diamond({ maxActiveRuns: 1 });
  sim.trigger('d');
  sim.publish(a);
  finish(sim, 'quick', 'first', 'slow');
  sim.advanceTo(at('05:00'));
  sim.publish(a);
  finish(sim, 'quick', 'd', 'first', 'slow');
  expect(transcript(sim)).toEqual(['00:00', '05:40 b1 b2 c1 c2']);
});

test('a key waits only for upstream work on that key', () => {
  const sim = diamond({}, { partition: 'key' });
  sim.publish(a, [{ partition: 'x' }, { partition: 'y' }]);
  finish(sim, 'quick', 'quick');
  for (const id of ['first', 'slow']) sim.finish(id, 'success', { partition: 'y' });
  expect(transcript(sim)).toEqual(['00:20 y b2 c1']);
});
