import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { execaNode } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { asset } from '../../src/index.js';
import * as watchers from '../../src/watchers/index.js';
import { hasBroker, startBroker } from '../support/brokers.js';
import { startProxy } from '../support/proxy.js';
import { sharedStage } from '../support/stage.js';
import { temporalServer } from '../support/temporal.js';
import { watchingAssets } from './definitions.js';

/**
 * How a driver joins the suite. A `key` names a topic, queue, prefix or folder of its own.
 *
 * @typedef {object} Driver
 * @property {string} name
 * @property {string} [server] What `startBroker` starts. Without one, there is no connection to break.
 * @property {(key: string, port: number) => [string, object, ...unknown[]]} source An export of `tidegate/watchers`, its options as JSON, and any arguments before them.
 * @property {(port: number) => Promise<Producer>} open
 * @property {(message) => object | null} [read] Gives back what was sent. It is passed as text, so it uses nothing around it.
 * @property {(port: number) => (chunk: Buffer, proxyPort: number) => Buffer} [rewrite] See `startProxy`.
 * @property {boolean} [ordered] False if the source keeps no order.
 * @property {boolean} [repeats] True if the source may give a message twice although nothing has failed.
 * @property {boolean} [redelivers] False if a message that was read is gone.
 *
 * @typedef {object} Producer
 * @property {(key: string) => Promise<unknown>} [create]
 * @property {(key: string, bodies: (string | null)[]) => Promise<unknown>} send
 * @property {(key: string) => Promise<number>} [unacknowledged] For a source that is told what has been taken.
 * @property {() => unknown} [close]
 */

const readJson = (message) => (message.body?.length ? message.json() : null);
const upTo = (count) => Array.from({ length: count }, (_, n) => n);

/** @param {Driver[]} all */
export async function conformance(all) {
  const drivers = [];
  for (const driver of all)
    if (!driver.server || (await hasBroker(driver.server, `the conformance of ${driver.name}`))) drivers.push(driver);
  const [steady, failing] = [new Map(), new Map()];
  const ends = [];

  beforeAll(async () => {
    const servers = new Map();
    const start = async (name) => {
      const server = await startBroker(name);
      ends.unshift(server.stop);
      return server.port;
    };
    const join = async (driver) => {
      if (driver.server && !servers.has(driver.server)) servers.set(driver.server, start(driver.server));
      const port = await servers.get(driver.server);
      const producer = await driver.open(port);
      const proxy = port && (await startProxy(port, driver.rewrite?.(port)));
      ends.unshift(() => Promise.all([producer.close?.(), proxy?.stop()]));
      steady.set(driver, { ...(await openTopic(driver, producer, 'steady', proxy?.port)), proxy });
      failing.set(driver, await openTopic(driver, producer, 'failing', port));
    };
    await Promise.all(drivers.map(join));
  });
  afterAll(async () => {
    for (const end of ends) await end();
  });

  describe.concurrent('every source', () => {
    describe('when workers fail', () => failingWorkers(failing));
    describe('on a steady worker', () => {
      const s = stageFor(steady, 1);
      for (const driver of drivers) describe(driver.name, () => steadyWorker(driver, () => on(s, steady.get(driver))));
    });
  });
}

async function openTopic(driver, producer, use, port) {
  const key = `${driver.name.toLowerCase()}-${use}`;
  await producer.create?.(key);
  const plan = { key, source: driver.source(key, port), read: String(driver.read ?? readJson) };
  return { driver, producer, plan, assets: watchingAssets({ asset, watchers }, plan) };
}

/** The assets exist only once the servers have their ports. */
function stageFor(topics, workers) {
  const definitions = [];
  beforeAll(() => void definitions.push(...[...topics.values()].flatMap(({ assets }) => assets)));
  return sharedStage(definitions, { workers });
}

/** What a test does with one topic. Each test tags its messages, and sees only those. */
function on(s, { driver, producer, plan: { key }, assets, proxy }) {
  const poll = (read) => expect.poll(read, { message: driver.name });
  const status = async () => (await s.tidegate.watchers()).find(({ name }) => name === key);
  const numbers = async (watching, tag) => {
    const events = (await s.tidegate.events(watching, { limit: 1000 })).toSorted((a, b) => a.seq - b.seq);
    const found = events.flatMap(({ extra }) => (extra.tag === tag ? [extra.n] : []));
    return driver.ordered === false ? found.toSorted((a, b) => a - b) : found;
  };
  const unacknowledged = producer.unacknowledged && (() => producer.unacknowledged(key));
  return {
    driver,
    key,
    assets,
    proxy,
    poll,
    status,
    numbers,
    unacknowledged,
    reaches: (state) => poll(status).toMatchObject({ state }),
    send: (tag, ns, more = {}) =>
      producer.send(
        key,
        ns.map((n) => (n === null ? null : JSON.stringify({ tag, n, ...more }))),
      ),
    /** Once all is acknowledged nothing can come again, so the events are final. */
    async settles(tag, expected) {
      if (unacknowledged) await poll(unacknowledged).toBe(0);
      for (const watching of assets) await poll(() => numbers(watching, tag)).toEqual(expected);
    },
  };
}

function steadyWorker(driver, topic) {
  test.sequential('messages become events once and in order, for two assets that share one consumer', async () => {
    const t = topic();
    await t.reaches('watching');
    const { messages, assets } = await t.status();
    await t.send('order', upTo(30));
    await t.send('order', [30]);
    await t.settles('order', upTo(31));
    expect(assets.toSorted()).toEqual(t.assets.map(({ uri }) => uri));
    const isCounted = (count) => (driver.repeats ? count >= messages + 31 : count === messages + 31);
    await t.poll(t.status).toMatchObject({ messages: expect.toSatisfy(isCounted), lag: expect.toBeOneOf([0, null]) });
  });

  test.sequential('69665: of a good message, a null one and a good one, the null is passed over and committed', async () => {
    const t = topic();
    await t.reaches('watching');
    await t.send('null', [1, null, 2]);
    await t.settles('null', [1, 2]);
    await t.poll(t.status).toMatchObject({ state: 'watching', passedOver: 1, deadLetters: 0 });
  });

  if (!driver.server) return;
  for (const [how, what] of [
    ['cut', 'drops the connection'],
    ['silence', 'falls silent'],
  ]) {
    test.sequential(`51213: the broker ${what}; status shows the stall, and the watcher reconnects`, async () => {
      const t = topic();
      await t.reaches('watching');
      t.proxy[how]();
      await t.send(how, [1, 2]);
      await t.poll(t.status).toMatchObject({ state: 'stalled', error: expect.stringMatching(/\w/) });
      t.proxy.restore();
      await t.reaches('watching');
      await t.send(how, [3]);
      await t.settles(how, driver.redelivers === false ? [3] : [1, 2, 3]);
    });
  }
}

/** Its maps print each message, and never get past one that says `hold`. */
const workerFile = (plans, definitions) => `
  import { asset } from 'tidegate';
  import * as watchers from 'tidegate/watchers';
  import { watchingAssets } from ${JSON.stringify(definitions)};
  async function onRead(key, extra) {
    console.log('read', JSON.stringify({ key, ...extra }));
    if (extra?.hold) await new Promise(() => {});
  }
  export const assets = ${plans}.flatMap((topic) => watchingAssets({ asset, watchers }, topic, onRead));`;

/** One worker process watches every source, so that it is started, cut off and killed only once. */
function failingWorkers(topics) {
  const s = stageFor(topics, 0);
  const each = (check) => Promise.all([...topics.values()].map((topic) => check(on(s, topic))));
  const read = [];
  const isRead = (t, tag) => t.poll(() => read.some((one) => one.key === t.key && one.tag === tag)).toBe(true);
  let [temporal, worker] = [];
  const home = mkdtempSync(join(tmpdir(), 'tidegate-watching-'));

  beforeAll(async () => {
    temporal = await startProxy(Number((await temporalServer()).address.split(':').at(-1)));
    const file = join(home, 'dags.js');
    const plans = JSON.stringify([...topics.values()].map(({ plan }) => plan));
    writeFileSync(file, workerFile(plans, fileURLToPath(new URL('definitions.js', import.meta.url))));
    const flags = `--project test --address 127.0.0.1:${temporal.port} --namespace ${s.namespace} --no-tls`;
    const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
    worker = execaNode(main, ['worker', file, ...flags.split(' ')], { nodeOptions: [], cwd: home, reject: false });
    createInterface(worker.stdout).on('line', (line) => {
      const [, message] = /read (\{.*\})$/.exec(JSON.parse(line).msg) ?? [];
      if (message) read.push(JSON.parse(message));
    });
  });
  afterAll(async () => {
    worker?.kill('SIGKILL');
    await Promise.all([worker, temporal?.stop()]);
    rmSync(home, { recursive: true, force: true });
  });

  test.sequential('argo-events 672: with Temporal unreachable nothing is acknowledged, and afterwards there is one event', async () => {
    await each(async (t) => {
      await t.reaches('watching');
      await t.send('before', [1]);
      await t.settles('before', [1]);
    });
    temporal.cut();
    await each(async (t) => {
      await t.send('outage', [1]);
      await isRead(t, 'outage');
    });
    await each(async (t) => {
      if (t.unacknowledged) expect(await t.unacknowledged(), t.driver.name).toBe(1);
    });
    temporal.restore();
    await each((t) => t.settles('outage', [1]));
  });

  test.sequential('of two workers one is the owner; killed between reading and acknowledging, it loses and doubles nothing', async () => {
    await each((t) => t.reaches('watching'));
    await s.startWorker();
    await each(async (t) => {
      await t.send('owned', upTo(5));
      await t.settles('owned', upTo(5));
      await t.poll(() => read.filter(({ key, tag }) => key === t.key && tag === 'owned').length).toBe(5);
      await t.send('killed', [1], { hold: true });
      // One log has the event and the other has not.
      await t.poll(() => t.numbers(t.assets[0], 'killed')).toEqual([1]);
      if (t.unacknowledged) expect(await t.unacknowledged(), t.driver.name).toBe(1);
    });
    const owners = new Set(await each(async (t) => (await t.status()).worker));
    expect(owners.size).toBe(1);
    worker.kill('SIGKILL');
    await worker;
    const killedAt = Date.now();
    await each(async (t) => {
      const isKept = t.driver.redelivers !== false;
      if (isKept) await t.send('killed', [2, 3]);
      await t.poll(async () => [null, ...owners].includes((await t.status()).worker)).toBe(false);
      if (isKept) return t.settles('killed', [1, 2, 3]);
      // Until the new owner's first heartbeat, the status is the dead one's.
      await t.poll(async () => Date.parse((await t.status()).since) > killedAt).toBe(true);
      await t.reaches('watching');
      await t.send('after', [1]);
      await t.settles('after', [1]);
    });
  });
}
