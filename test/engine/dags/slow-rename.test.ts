import { expect, onTestFinished, test, vi } from 'vitest';
import { asset } from '../../../src/index.js';
import { TemporalConnection } from '../../../src/temporal/connection.js';
import { recorder } from '../../support/recorder.js';
import { latch, stage } from '../../support/stage.js';

const a = asset('s3://t/a');

/** A paused DAG with one pending event is renamed. Its workflow ends, but its successor has not read it yet. */
async function renameSlowly() {
  const old = recorder('old', { on: a }, [a]);
  const renamed = recorder('new', { on: a, formerly: 'old' }, [a]);
  const s = await stage([old.dag]);
  await s.tidegate.pause('old');
  await s.tidegate.publish(a, { id: 'before' });
  await s.received('old', 1);

  const slow = latch();
  const { ask } = TemporalConnection.prototype;
  const spy = vi.spyOn(TemporalConnection.prototype, 'ask').mockImplementation(async function (...args) {
    if (args[1] === 'handover') await slow.opened;
    return ask.apply(this, args);
  });
  onTestFinished(() => {
    slow.open();
    spy.mockRestore();
  });
  await s.deploy([renamed.dag]);
  const describe = (id) => s.temporal.workflow.getHandle(`dag:${id}`).describe();
  await expect.poll(async () => (await describe('old')).status.name).toBe('COMPLETED');
  await expect.poll(async () => (await describe('new')).raw.pendingActivities).toHaveLength(1);
  await s.tidegate.publish(a, { id: 'between' }, { wait: true });
  const terminate = () => s.temporal.workflow.getHandle('dag:new').terminate();
  return { s, old, terminate, goOn: slow.open };
}

async function expectBothRun(s, { dag, runs }) {
  expect(await s.received(dag.id, 2)).toMatchObject({ state: 'paused' });
  await s.tidegate.resume(dag);
  await expect.poll(() => runs).toEqual([['before', 'between']]);
}

test('a rollback that overtakes a rename gets the state back', async () => {
  const { s, old, goOn } = await renameSlowly();
  await s.deploy([old.dag]);
  goOn();
  await expectBothRun(s, old);
});

test('so does the rollback of a rename whose new DAG was terminated', async () => {
  const { s, old, terminate, goOn } = await renameSlowly();
  await terminate();
  await s.deploy([old.dag]);
  goOn();
  await expectBothRun(s, old);
});

test('a new DAG that takes the old id does not keep a rename from finishing', async () => {
  const { s, goOn } = await renameSlowly();
  const [anew, renamed] = ['old', 'new'].map((id) => recorder(id, { on: a }, [a]));
  await s.deploy([anew.dag, renamed.dag]);
  goOn();
  await expectBothRun(s, renamed);
});

test('an edit counts although it restores a DAG that was terminated during its rename', async () => {
  const { s, terminate, goOn } = await renameSlowly();
  await terminate();
  const edited = recorder('new', { on: a, formerly: 'old', maxActiveRuns: 3 }, [a]);
  await s.deploy([edited.dag]);
  goOn();
  await expectBothRun(s, edited);
  expect(await s.tidegate.temporal.ask('dag:new', 'spec')).toMatchObject({ maxActiveRuns: 3 });
});
