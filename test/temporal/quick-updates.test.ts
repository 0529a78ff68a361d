import { WorkflowUpdateFailedError } from '@temporalio/client';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { QuickUpdates } from '../../src/temporal/quick-updates.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp() {
  const handle = { executeUpdate: vi.fn(async () => {}), query: vi.fn(async () => {}) };
  const client = { workflow: { getHandle: () => handle }, connection: { withDeadline: (_at, call) => call() } };
  const updates = new QuickUpdates(client);
  const send = () => updates.send('asset:a', 'offer', {}).finally(() => vi.advanceTimersByTimeAsync(1));
  return { ...handle, updates, send };
}

test('no update is tried before a worker has answered, and one message alone looks for none', async () => {
  const { send, query } = setUp();
  expect(await send()).toBe('unsent');
  expect(query).not.toHaveBeenCalled();
  expect([await send(), await send()]).toEqual(['unsent', 'taken']);
});

test('only one caller waits for a worker that has gone, and updates resume once one is back', async () => {
  const { send, updates, executeUpdate, query } = setUp();
  updates.heard();
  executeUpdate.mockRejectedValueOnce(new Error('Deadline exceeded'));
  query.mockRejectedValueOnce(new Error('Deadline exceeded'));
  expect([await send(), await send()]).toEqual(['unconfirmed', 'unsent']);
  await vi.advanceTimersByTimeAsync(5000);
  expect([await send(), await send()]).toEqual(['unsent', 'unsent']);
  expect(query).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(5000);
  expect([await send(), await send()]).toEqual(['unsent', 'taken']);
});

test('a workflow that turns one update away gets the next', async () => {
  const { send, updates, executeUpdate } = setUp();
  updates.heard();
  executeUpdate.mockRejectedValueOnce(new WorkflowUpdateFailedError('busy', undefined));
  expect([await send(), await send()]).toEqual(['unconfirmed', 'taken']);
});
