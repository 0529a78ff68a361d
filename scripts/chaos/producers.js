import { setMaxListeners } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { always, untilDone } from './retry.js';

const FIRST_ASSETS = ['left', 'right', 'hours', 'sites', 'watched'];
/** The assets that share the bulk of the events. */
const BUSY_ASSETS = [...FIRST_ASSETS, 'checked'];
const ASSETS = [...BUSY_ASSETS, 'mirrored'];
/** After an upgrade, their producers stay on the old client. */
const LAGGING = ['left', 'sites'];
/** A log keeps ids that count up as ranges, and others one by one. */
const COUNTING = ['left', 'hours', 'checked'];
const KEYS = 6;
/** How far back a repeat reaches. */
const RECENT = 3000;
/** A step that takes longer than this shows that the machine is not keeping up. */
const SLOW_STEP = 8000;

/** Publishes to each asset in every way that there is, and notes what has been acknowledged. */
export class Producers {
  /** @type {import('./check.js').Acknowledged} */
  acknowledged = Object.fromEntries(ASSETS.map((name) => [name, []]));
  /** @type {import('./check.js').Hold[]} */
  holds = [];
  repeats = 0;
  #target = 0;
  #steppedAt = 0;
  #made = Object.fromEntries(ASSETS.map((name) => [name, 0]));
  #lanes = [];
  #traffic = new AbortController();

  constructor(cluster, folder) {
    this.cluster = cluster;
    const { temporal, airflow, tidegate: firstClient } = cluster;
    const clientOf = (name) => (LAGGING.includes(name) ? firstClient : cluster.tidegate);
    const ids = (events) => events.map(({ id }) => id);
    this.ways = {
      client: (name, events) => untilDone(() => clientOf(name).publish(name, events)),
      waiting: (name, events) => untilDone(() => clientOf(name).publish(name, events, { wait: true })),
      signal: (name, [event]) =>
        untilDone(() => temporal.workflow.getHandle(`asset:chaos://data/${name}`).signal('publish', event), always),
      spool: (_, events) => appendFileSync(join(folder, 'spool.txt'), `${ids(events).join('\n')}\n`),
      file: (_, [{ id }]) => writeFileSync(join(folder, 'inbox', id), id),
      airflow: (_, [{ id }]) => airflow.addEvent(id),
    };
    // Readers are part of the traffic: a query makes a worker load a workflow.
    this.read = () => cluster.tidegate.status().catch(() => {});
  }

  get total() {
    return Object.values(this.acknowledged).reduce((sum, events) => sum + events.length, 0);
  }

  /** Two producers for each asset, which race: one of single events and one of batches. */
  start(random) {
    this.#traffic = new AbortController();
    setMaxListeners(0, this.#traffic.signal);
    this.step();
    this.#repeat(random.fork(), 1000, this.read);
    const assets = this.cluster.deploys.isComplete ? BUSY_ASSETS : FIRST_ASSETS;
    for (const name of assets) {
      const [single, batch] = name === 'watched' ? [['file'], 'spool'] : [['signal', 'client', 'waiting'], 'client'];
      const behind = () => Math.ceil(this.#target / assets.length) - this.#made[name];
      this.#repeat(random.fork(), 600, (own) => this.#produce(name, 1, own.oneOf(single), own));
      this.#repeat(random.fork(), 2000, (own) =>
        this.#produce(name, Math.min(Math.max(behind(), own.between(2, 20)), 1500), batch, own),
      );
    }
    if (!this.cluster.deploys.isComplete) return;
    this.#repeat(random.fork(), 2000, () => this.send('mirrored', 1, 'airflow'));
    this.#repeat(random.fork(), 8000, (own) => this.#failCheck(own));
  }

  /**
   * Says that the test has moved on, and how many events there should be by now. Batches grow to catch up with that.
   * The longer a step takes, the longer the producers pause, or they would bury a slow machine.
   */
  step(target = this.#target) {
    [this.#target, this.#steppedAt] = [target, Date.now()];
  }

  /** Resolves once all that was sent has been acknowledged. */
  async stop() {
    this.#traffic.abort();
    await Promise.all(this.#lanes.splice(0));
  }

  async send(name, count, way, partition = undefined) {
    const events = Array.from({ length: count }, () => {
      const n = this.#made[name]++;
      const id = COUNTING.includes(name) ? `${name}:${n}` : `${n}-${name}`;
      return { id, partition: partition ?? `k${n % KEYS}`, extra: { odd: n % 2 === 1, rows: 1 } };
    });
    await this.ways[way](name, events);
    this.acknowledged[name].push(...events);
    return events;
  }

  #repeat(random, longestPause, work) {
    const lane = async () => {
      const { signal } = this.#traffic;
      const slowness = () => Math.max(1, (Date.now() - this.#steppedAt) / SLOW_STEP) ** 2;
      const pause = () =>
        sleep(random.between(0, longestPause) * Math.min(slowness(), 30), undefined, { signal }).catch(() => {});
      for (; !signal.aborted; await pause()) await work(random);
    };
    this.#lanes.push(lane());
  }

  /**
   * Makes one key of `checked` fail for a while, with good events behind the bad one. The check is in turn a declared
   * and a reported one, and the failure ends in turn with a release and with a good event.
   */
  async #failCheck(random) {
    const { tidegate } = this.cluster;
    const n = this.holds.length;
    const [id, isReleased, isDeclared] = [`${n}-bad`, n % 2 === 0, n % 4 < 2];
    const checks = isDeclared ? undefined : [{ name: 'reported', passed: false }];
    const bad = { id, partition: 'spoilt', extra: { name: id, rows: isDeclared ? 0 : 1 }, checks };
    const since = new Date();
    const [receipt] = await this.ways.waiting('checked', [bad]);
    this.acknowledged.checked.push(bad);
    const behind = (await this.send('checked', 2, 'client')).map((event) => event.id);
    await sleep(random.between(1000, 4000));
    this.holds.push({ id, isReleased, behind, to: Date.now() });
    if (!isReleased) return this.send('checked', 1, 'client', 'spoilt');
    // The receipt of a repeated send may have no seq.
    const find = async () => (await tidegate.events('checked', { since })).find((event) => event.id === id).seq;
    // A fault may have terminated the log, and only the next deploy brings it back.
    const seq = receipt.seq ?? (await untilDone(find, always));
    await untilDone(() => tidegate.release('checked', seq, { by: 'chaos' }), always);
  }

  /** One time in five it sends the same events again, and one time in five older ones. */
  async #produce(name, count, way, random) {
    const events = await this.send(name, count, way);
    const older = this.acknowledged[name].slice(-random.between(1, RECENT)).slice(0, count);
    const again = random.oneOf([events, older, [], [], []]);
    if (again.length > 0) await this.ways[way](name, again);
    this.repeats += again.length;
  }
}
