import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { withLocalBuiltIns } from '../../../src/temporal/workarounds/bundle.js';
import { shortenPromiseHook } from '../../../src/temporal/workarounds/sandbox/promise-hook.js';
import { encodeActivityFailures } from '../../../src/temporal/workarounds/worker/encoded-failures.js';
import { patchedWorker } from '../../../src/temporal/workarounds/worker/patched-worker.js';
import { BUNDLE_PATH } from '../../../src/workers/workflow-worker.js';
import { newNamespace } from '../../support/stage.js';
import { RETIRE, startFixture, startSdkWorker } from './fixture.js';

const patched = (codecs) => (options) =>
  patchedWorker({ settings: { codecs } }).create(options).then(encodeActivityFailures);

test("the SDK's worker fails a task of over 5 seconds, and the patched one completes it", async () => {
  const space = await newNamespace();
  const stop = await startSdkWorker(space);
  const handle = await startFixture(space, 'spin', 5500);
  const failures = async () =>
    (await handle.fetchHistory()).events
      .map((event) => event.workflowTaskFailedEventAttributes?.failure.message)
      .join();
  await expect.poll(failures, { message: RETIRE }).toContain('Potential deadlock');
  await handle.terminate();
  await stop();

  await startSdkWorker(space, {}, patched([]));
  await expect((await startFixture(space, 'spin', 5500)).result()).resolves.toBeUndefined();
});

/** The messages of failures that a history holds outside any payload, where no codec reaches them. */
async function plainMessages(isPatched) {
  const space = await newNamespace();
  const payloadCodecs = [{ encode: async (payloads) => payloads, decode: async (payloads) => payloads }];
  const activities = { fail: () => Promise.reject(new Error('a secret of the activity')) };
  const options = { activities, dataConverter: { payloadCodecs } };
  await startSdkWorker(space, options, isPatched ? patched(payloadCodecs) : undefined);
  const handle = await startFixture(space, 'failTwice');
  await expect(handle.result()).rejects.toMatchObject({ cause: { message: 'a secret of the workflow' } });
  return (await handle.fetchHistory()).events.flatMap((event) => event[event.attributes].failure?.message ?? []);
}

test("the SDK's worker keeps the messages of failures from a codec, and the patched one does not", async () => {
  expect(await plainMessages(false), RETIRE).toEqual(['a secret of the activity', 'a secret of the workflow']);
  expect(await plainMessages(true)).toEqual(['Encoded failure', 'Encoded failure']);
});

test("the bundle has its own built-ins, for as long as the SDK's sandbox intercepts globals", () => {
  expect(/^var __TEMPORAL__; const \{ Object, .* \} = globalThis;/m.test(readFileSync(BUNDLE_PATH, 'utf8'))).toBe(true);
  expect(() => withLocalBuiltIns('another kind of bundle')).toThrow('no longer has "var __TEMPORAL__;"');
  const sandbox = createRequire(import.meta.url).resolve('@temporalio/worker/lib/workflow/reusable-vm');
  expect(readFileSync(sandbox, 'utf8').includes('.createContext({},'), RETIRE).toBe(true);
});

test("the lines that the SDK's promise hook compiles have shortcuts, and any other line still works", () => {
  const hook = readFileSync(
    createRequire(import.meta.url).resolve('@temporalio/worker/lib/workflow/vm-shared'),
    'utf8',
  );
  const lines = hook.match(/(?<=\(')return globalThis\.\w+(?='\)\(\))/g);
  expect(lines?.sort(), RETIRE).toEqual(['return globalThis.Error', 'return globalThis.__TEMPORAL_ACTIVATOR__']);
  const script = `(${shortenPromiseHook})(); Promise.constructor`;
  const compile = runInNewContext(script, { __TEMPORAL_ACTIVATOR__: 'the activator' });
  expect(new (compile(lines[0])())().stack).toBeUndefined();
  expect(compile(lines[1])()).toBe('the activator');
  expect(compile('return 7')()).toBe(7);
});
