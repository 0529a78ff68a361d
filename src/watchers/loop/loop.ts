import { setTimeout as delay } from 'node:timers/promises';
import { WatcherStateStore } from '../../client/watchers/state.js';
import { clip } from '../../model/base/errors.js';
import { slug } from '../../model/base/ids.js';
import { hash } from '../../model/base/json.js';
import { backoff, SECOND } from '../../model/base/time.js';
import type { CallSource, HeldBatch, HeldMessage } from '../../model/watchers/source-calls.js';
import { packTroubles } from '../../model/watchers/troubles.js';
import type { Pulse, Term } from '../../model/watchers/watcher.js';
import { type IntakeCounts, MessageIntake, type WatchHost } from './intake.js';
import { OutdatedLetters } from './outdated-letters.js';

/** The most messages in a part. A crash repeats one part at most, which is well within what a log recognises. */
const PART = 2000;

export interface WatcherOwner extends WatchHost {
  term: Term;
  /** Updated in place. */
  pulse: Pulse;
  onTaken(taken: IntakeCounts): void;
}

/** Reads a source until the signal aborts, and connects again whenever it breaks. */
export async function watch(owner: WatcherOwner): Promise<void> {
  const { signal, pulse, log } = owner;
  const enter = (state: Pulse['state'], error?: string): void => {
    if (state !== pulse.state || error !== pulse.error)
      log(error ? 'warn' : 'info', error ? `stalled: ${error}` : state);
    Object.assign(pulse, { state, error, since: state === pulse.state ? pulse.since : Date.now() });
  };

  for (let failures = 1; !signal.aborted; failures++) {
    try {
      const onHealthy = (): void => enter('watching');
      // A source that connects but cannot acknowledge must back off too.
      const onAcknowledged = (): void => {
        failures = 1;
      };
      await owner.withCode((call) => readOnce(owner, call, { onHealthy, onAcknowledged }));
      enter('stalled', 'the source has ended.');
    } catch (error) {
      if (signal.aborted) return;
      enter('stalled', clip(owner.describe(error), 500));
    }
    const wait = backoff(failures, 250, 30 * SECOND) * (0.75 + Math.random() / 4);
    await delay(wait, undefined, { signal }).catch(() => {});
  }
}

async function readOnce(
  owner: WatcherOwner,
  call: CallSource,
  hooks: { onHealthy(): void; onAcknowledged(): void },
): Promise<void> {
  const { temporal, config, term, signal } = owner;
  const intake = new MessageIntake(owner, call);
  const saved = await WatcherStateStore.load(temporal, config, term, signal);
  owner.pulse.gaps = saved.gaps;
  const outdated = new OutdatedLetters(owner, call);
  const identity = JSON.stringify([temporal.settings.namespace, config.project, config.name]);
  const consumer = `tidegate-${slug(config.project).replaceAll('.', '_')}-${hash(identity, 10)}`;
  const { cursor, positions } = saved;
  // A revision is the time of its deploy.
  const deployed = { logs: config.logs, deployedAt: config.revision };
  await call('openSource', { watcher: config.name, cursor, positions, consumer, ...deployed });

  for (let isFirst = true; ; isFirst = false) {
    // Asking for the next batch is what lets the source acknowledge the last one, so it comes only after the log has
    // that. A crash in between redelivers, and the ids absorb it.
    const { batch } = await call('nextBatch', null);
    await saved.acknowledged();
    if (!batch) return;
    if (batch.isUnconnected) {
      await saved.moveTo(batch);
      continue;
    }
    if (batch.troubles) owner.pulse.troubles = packTroubles(batch.troubles, owner.describe);
    if (!isFirst) hooks.onAcknowledged();
    if (batch.lag !== undefined) owner.pulse.lag = batch.lag;
    // After a stall the batch must be stored first, as that may be what fails.
    if (owner.pulse.state === 'connecting') hooks.onHealthy();
    await storeBatch({ owner, intake, saved, outdated }, batch);
    hooks.onHealthy();
  }
}

interface Connection {
  owner: WatcherOwner;
  intake: MessageIntake;
  saved: WatcherStateStore;
  outdated: OutdatedLetters;
}

async function storeBatch({ owner, intake, saved, outdated }: Connection, batch: HeldBatch): Promise<void> {
  const { pulse } = owner;
  const messages = batch.listing ? await saved.unseen(batch) : saved.unstored(batch.messages);
  if (batch.listing) {
    pulse.lag = messages.length;
    await outdated.discardOlder(batch.messages, messages);
  }
  for (let from = 0; from < messages.length; ) {
    const { messages: part, ...taken } = await intake.take(messages.slice(from, from + PART));
    from += part.length;
    if (batch.listing) await saved.markSeen(part);
    else if (from < messages.length) await saved.markStored(part);
    pulse.messages += part.length;
    pulse.passedOver += taken.passedOver;
    pulse.last = { id: clip((part.at(-1) as HeldMessage).id, 200), at: Date.now() };
    if (batch.listing) pulse.lag = messages.length - from;
    if (taken.dead > 0) outdated.noteNewLetters();
    owner.onTaken(taken);
  }
  const gaps = batch.gaps?.map((gap) => ({ ...gap, message: owner.describe(gap.message) }));
  await saved.moveTo({ cursor: batch.cursor, positions: batch.positions, gaps });
  pulse.gaps = saved.gaps;
  for (const { message } of gaps ?? []) owner.log('warn', `gap: ${message}`);
}
