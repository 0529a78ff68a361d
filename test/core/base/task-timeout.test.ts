import { expect, test } from 'vitest';
import { LONG_TASK_TIMEOUT, nextTaskTimeout, SHORT_TASK_TIMEOUT } from '../../../src/core/base/task-timeout.js';

const light = { historyLength: 160, historySize: 50_000 };
const HOUR = 3_600_000;

test.each([
  ['a DAG with a light history', light, undefined, SHORT_TASK_TIMEOUT],
  ['a long history', { ...light, historyLength: 2001 }, undefined, LONG_TASK_TIMEOUT],
  ['a large history', { ...light, historySize: 2_000_000 }, undefined, LONG_TASK_TIMEOUT],
  ['a log with an event an hour', light, { messages: 13, age: 13 * HOUR }, SHORT_TASK_TIMEOUT],
  ['a log with an event every ten seconds', light, { messages: 15, age: 150_000 }, LONG_TASK_TIMEOUT],
])('the workflow task timeout after %s', (_, history, inflow, timeout) => {
  expect(nextTaskTimeout(history, inflow)).toBe(timeout);
});
