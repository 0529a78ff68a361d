import { expect, test } from 'vitest';
import { awaitBacklog, tellPaced } from '../../src/client/deploy/pace.js';

const logs = Array.from({ length: 250 }, (_, n) => `asset:${n}`);

/** A task queue whose worker takes eight tasks each time that somebody looks. */
function queueOf(waiting, hasWorker = true) {
  return {
    hasPollers: async () => hasWorker,
    describe: async (log) => {
      waiting.splice(0, 8);
      return { raw: { pendingWorkflowTask: waiting.includes(log) ? {} : null } };
    },
  };
}

test.each([
  [true, false, 32],
  [false, false, 250],
  [true, true, 250],
])(
  'a large deploy keeps the queue short if it has a worker (%s) and is not alone (%s)',
  async (hasWorker, isAlone, longest) => {
    const [waiting, told, lengths, counts] = [[], [], [], []];
    const tell = async (log) => {
      told.push(log);
      lengths.push(waiting.push(log));
    };
    await tellPaced(queueOf(waiting, hasWorker), logs, tell, { isAlone, onTold: (count) => counts.push(count) });
    expect(counts).toEqual([...logs.keys(), 250]);
    expect(told).toEqual(logs);
    expect(Math.max(...lengths)).toBe(longest);
  },
);

test('dev waits until its worker has set up the last log', async () => {
  const waiting = [...logs];
  await awaitBacklog(queueOf(waiting), logs);
  expect(waiting).toEqual([]);
});
