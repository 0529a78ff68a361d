import pMap from 'p-map';
import { Publisher } from '../../client/assets/publisher.js';
import type { CatalogStore } from '../../client/deploy/catalog.js';
import { DeadLetters, type FailedMessage } from '../../client/watchers/dead-letters.js';
import { clip, show, TidegateError } from '../../model/base/errors.js';
import type { LogId } from '../../model/base/ids.js';
import { canonical, type JsonObject } from '../../model/base/json.js';
import type { LogRef } from '../../model/dags/spec.js';
import type { CallSource, HeldMessage, MappedPart, WholeMessage } from '../../model/watchers/source-calls.js';
import type { ReplayReport } from '../../model/watchers/views.js';
import type { WatcherConfig } from '../../model/watchers/watcher.js';
import { type TemporalConnection, throughOutages } from '../../temporal/connection.js';
import { EventWriter } from './event-writer.js';

/** What a watcher needs of its worker. */
export interface WatchHost {
  temporal: TemporalConnection;
  store: CatalogStore;
  config: WatcherConfig;
  /** Aborts when the watcher must stop. */
  signal: AbortSignal;
  /** The assets that the watcher's code has maps for. */
  targets: Map<LogId, LogRef>;
  /** Runs `work` with a process that has the watcher's code. */
  withCode<T>(work: (call: CallSource) => Promise<T>): Promise<T>;
  /** An error's text, fit to be stored. */
  describe(error: unknown): string;
  log(level: 'info' | 'warn', message: string): void;
}

export interface IntakeCounts {
  events: number;
  passedOver: number;
  dead: number;
}

type Deployed = Awaited<ReturnType<CatalogStore['current']>>;

function toFailed(
  asset: LogRef,
  { error, message: { body, ...message } }: MappedPart['failures'][number],
): FailedMessage {
  return { asset, ...message, body: body === null ? null : Buffer.from(body, 'base64'), error };
}

/** Turns messages into events or dead letters, and makes both durable. */
export class MessageIntake {
  private readonly publisher: Publisher;
  private readonly deadLetters: DeadLetters;
  private readonly writers = new Map<LogId, EventWriter>();
  /** How many messages to try next. What one asset takes beyond another's part is only sent again. */
  private room = Number.POSITIVE_INFINITY;
  private known?: Deployed;

  constructor(
    private readonly host: WatchHost,
    private readonly call: CallSource,
  ) {
    this.publisher = new Publisher(host.temporal, host.store);
    this.deadLetters = new DeadLetters(host.temporal, host.store, host.config);
  }

  /** Takes the first of these, as many as make one part. It waits out any outage of Temporal, holding them. */
  async take(offered: HeldMessage[]): Promise<IntakeCounts & { messages: HeldMessage[] }> {
    if (offered[0]?.log !== undefined) return { ...(await this.takeAddressed(offered)), messages: offered };
    const { config, targets } = this.host;
    const wanted = config.logs.flatMap((id) => targets.get(id) ?? []);
    const tried = offered.slice(0, this.room);
    const mapped = await Promise.all(wanted.map(async (asset) => ({ asset, ...(await this.publish(asset, tried)) })));
    const messages = tried.slice(0, Math.min(...mapped.map(({ totals }) => totals.length)));
    this.room = messages.length < tried.length ? messages.length : Math.ceil(this.room * 1.1);
    await this.checkAssets();
    const failedMessages = mapped.flatMap(({ asset, failures }) =>
      failures.filter(({ place: index }) => index < messages.length).map((failure) => toFailed(asset, failure)),
    );
    const empties = mapped.map(({ empty }) => new Set(empty));
    await this.keep(failedMessages);
    return {
      messages,
      events: mapped.reduce((sum, { totals }) => sum + (totals[messages.length - 1] ?? 0), 0),
      passedOver: messages.filter((_, index) => empties.every((empty) => empty.has(index))).length,
      dead: failedMessages.length,
    };
  }

  /** Takes messages that are each for one asset, so the work does not grow with the assets that get none. */
  private async takeAddressed(messages: HeldMessage[]): Promise<IntakeCounts> {
    const byLog = new Map<LogId | undefined, HeldMessage[]>();
    for (const message of messages) byLog.get(message.log)?.push(message) ?? byLog.set(message.log, [message]);
    const counts = { events: 0, passedOver: 0 };
    const failedMessages: FailedMessage[] = [];
    const takeAll = async ([log, rest]: [LogId | undefined, HeldMessage[]]): Promise<void> => {
      const asset = this.host.targets.get(log as LogId) as LogRef;
      while (rest.length > 0) {
        const { drafts, totals, empty, failures } = await this.publish(asset, rest);
        rest.splice(0, totals.length);
        counts.events += drafts.length;
        counts.passedOver += empty.length;
        failedMessages.push(...failures.map((failure) => toFailed(asset, failure)));
      }
    };
    await pMap(byLog, takeAll, { concurrency: 16 });
    await this.keep(failedMessages);
    return { ...counts, dead: failedMessages.length };
  }

  private async keep(failedMessages: FailedMessage[]): Promise<void> {
    const [first] = failedMessages;
    if (!first) return;
    await throughOutages(this.host.signal, () => this.deadLetters.add(failedMessages));
    const more = failedMessages.length > 1 ? ` (and ${failedMessages.length - 1} more)` : '';
    this.host.log('warn', `message ${show(first.id)} became a dead letter${more}: ${first.error}`);
  }

  /**
   * Maps dead letters again, with today's code. Their events get the ids that they would have had. The letter of a file
   * that has since changed gives none, even if the watcher has yet to see the change: the map would read the new file.
   */
  async replay(seqs: number[]): Promise<ReplayReport> {
    const report: ReplayReport = { replayed: 0, failed: 0, errors: [] };
    const done: number[] = [];
    const watcher = this.host.config.name;
    for await (const { seq, asset, id, fields, body } of this.deadLetters.open(seqs)) {
      const message = { id, fields, body: body && Buffer.from(body).toString('base64') };
      const target = this.host.targets.get(asset.log);
      const isReplaced = await this.call('isReplaced', { watcher, ...message }).catch((error) =>
        this.host.describe(error),
      );
      let error: string | undefined;
      if (typeof isReplaced === 'string') error = `its file could not be looked up: ${isReplaced}`;
      else if (!target) error = `${show(asset.uri)} no longer watches this source. Discard the letter.`;
      else if (!isReplaced) error = (await this.publish(target, [message])).failures[0]?.error;
      if (error === undefined) done.push(seq);
      else report.errors.push({ seq, error });
      if (error === undefined && !isReplaced) report.replayed++;
    }
    await this.deadLetters.discard(done);
    const superseded = done.length - report.replayed;
    return { ...report, ...(superseded > 0 && { superseded }), failed: report.errors.length };
  }

  /** An owner hears of a deploy only with a heartbeat. Until then it must acknowledge nothing that a new asset is owed. */
  private async checkAssets(): Promise<void> {
    const { config } = this.host;
    const { catalog, logs } = await this.current();
    const project = catalog.projects.find(({ name }) => name === config.project);
    const deployed = project?.watchers?.find(({ name }) => name === config.name);
    const added = deployed?.logs.find((log) => !config.logs.includes(log));
    if (added === undefined) return;
    const message = `a deploy is adding ${show(logs.get(added)?.uri ?? added)} to it. If this lasts, deploy again.`;
    throw new TidegateError('busy', message);
  }

  private async current(): Promise<Deployed> {
    this.known = await throughOutages(this.host.signal, () => this.host.store.current());
    return this.known;
  }

  /** Publishes the events of the first messages, as many as make one part. */
  private async publish(ref: LogRef, messages: (HeldMessage | WholeMessage)[]): Promise<MappedPart> {
    const { config, describe } = this.host;
    const writer = this.writers.get(ref.log) ?? new EventWriter(this.host, this.publisher, ref);
    this.writers.set(ref.log, writer);
    const schemaIn = ({ logs }: Deployed): JsonObject | undefined => logs.get(ref.log)?.schema;
    for (let isFresh = false; ; isFresh = true) {
      const schema = schemaIn((!isFresh && this.known) || (await this.current()));
      const part = await this.call('mapMessages', { watcher: config.name, log: ref.log, schema, messages });
      // A schema that has since been replaced must make no dead letter.
      if (!isFresh && part.failures.length > 0 && canonical(schema) !== canonical(schemaIn(await this.current())))
        continue;
      try {
        await writer.send(part.drafts);
        return {
          ...part,
          failures: part.failures.map((each) => ({ ...each, error: clip(describe(each.error), 500) })),
        };
      } catch (error) {
        // A deploy has just changed the schema.
        if (isFresh || !(error instanceof TidegateError) || error.code !== 'invalid') throw error;
      }
    }
  }
}
