import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Publisher } from '../../src/client/assets/publisher.js';
import { onTestFinished } from '../support/this-test.js';

test('callers that come back one by one still share one call, and keep their order', async () => {
  const calls = [];
  const temporal = { signal: (_log, _name, body) => sleep(40, calls.push([body].flat())) };
  const publisher = new Publisher(temporal, undefined);
  const rounds = Array.from({ length: 20 }, (_, round) => round);
  await Promise.all(
    [1, 2, 3, 4].map(async (caller) => {
      for (const round of rounds) {
        for (let turn = 0; turn < 3 * caller; turn++) await nextTurn();
        await publisher.send({ log: 'asset:a', uri: 'a' }, [{ caller, round }]);
      }
    }),
  );
  expect(calls.flat().flatMap(({ caller, round }) => (caller === 4 ? round : []))).toEqual(rounds);
  // Two groups that take turns would make 40.
  expect(calls.length).toBeLessThan(30);
});

test('a lone publish is an update, and those right behind it are signals', async () => {
  const clock = vi.spyOn(performance, 'now').mockReturnValue(1000);
  const calls = [];
  let fate = 'taken';
  const temporal = {
    signal: async (_log, _name, body, _timeout, mark) => calls.push(['signal', body.id, mark?.tidegateOffer]),
    quickUpdates: { send: async (_log, _name, body, id) => calls.push(['update', body.id, id]) && fate },
  };
  const publisher = new Publisher(temporal, undefined);
  const publish = (id) => publisher.send({ log: 'asset:a', uri: 'a' }, [{ id }]);
  await publish('a');
  await publish('b');
  clock.mockReturnValue(2000);
  fate = 'unconfirmed';
  await publish('c');
  clock.mockRestore();
  expect(calls).toEqual([
    ['update', 'a', expect.any(String)],
    ['signal', 'b', undefined],
    ['update', 'c', expect.any(String)],
    ['signal', 'c', calls[2][2]],
  ]);
});

test('publishes that share a call are a stream, also when its callers are slow to come back', async () => {
  const clock = vi.spyOn(performance, 'now');
  onTestFinished(() => clock.mockRestore());
  const calls = [];
  const temporal = {
    signal: async () => calls.push('signal'),
    quickUpdates: { send: async () => calls.push('update') && 'taken' },
  };
  const publisher = new Publisher(temporal, undefined);
  const publishAt = (now, ...ids) => {
    clock.mockReturnValue(now);
    return Promise.all(ids.map((id) => publisher.send({ log: 'asset:a', uri: 'a' }, [{ id }])));
  };
  await publishAt(1000, 'a', 'b');
  await publishAt(1100, 'c', 'd');
  await publishAt(1200, 'e');
  await publishAt(1300, 'f');
  await publishAt(5000, 'g');
  expect(calls).toEqual(['signal', 'signal', 'signal', 'signal', 'update']);
});
