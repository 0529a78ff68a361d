import type { z } from 'zod';
import type { Entry } from '../assets/event.js';
import type { AirflowOrigin, EventInput } from '../assets/views.js';
import type { LogId } from '../base/ids.js';
import type { Json, JsonObject } from '../base/json.js';
import type { LogRef } from '../dags/spec.js';
import type { AssetTrouble } from './troubles.js';

/** @internal The key of a message's field that names the one asset to which it is offered. */
export const ONLY_FOR = '~only';

/** A message as its source read it. `Fields` are the source's own, such as a key or a path, and must be JSON. */
export type RawMessage<Fields = unknown> = Fields & {
  /** The same on every delivery of this message, and different for every other. It gives the event its id. */
  id: string;
  body?: Uint8Array | string | null;
  /** The parts that should be text and are not UTF-8, in base64, by paths such as `key` or `headers.trace`. */
  notUtf8?: Record<string, string>;
  /** @internal A source that sets it does so in each message, and itself brings an added asset up to date. */
  [ONLY_FOR]?: LogId;
};

/** What a mapping function gets. */
export type SourceMessage<Fields = unknown> = Fields & {
  id: string;
  /** Null if the message has none. */
  body: Uint8Array | null;
  /** The parts that are not UTF-8, in base64, by paths such as `key` or `headers.trace`. Reading such a part throws. */
  notUtf8?: Record<string, string>;
  /** The body as UTF-8. It throws if the body is not. */
  text(): string;
  /** The body as JSON. It throws if the body is not. A number too long for a double is a string of its digits. */
  // biome-ignore lint/suspicious/noExplicitAny: as with JSON.parse, so that it can be given as any asset's `extra`.
  json<Value = any>(): NoInfer<Value>;
};

/** An event, several, or nothing to pass the message over. An `id` replaces the one that the message gives. */
export type Mapped<Extra = JsonObject> = EventInput<Extra> | readonly EventInput<Extra>[] | null | undefined | false;

export type MapMessage<Fields, Extra> = (message: SourceMessage<Fields>) => Mapped<Extra> | Promise<Mapped<Extra>>;

export interface Batch<Fields = unknown> {
  /** It may be empty, which shows that the source is healthy. */
  messages: RawMessage<Fields>[];
  /** Where to go on from after these messages. It is stored once they are. */
  cursor?: Json;
  /** How many messages are still to be read, if the source knows. */
  lag?: number;
  /** The messages are all that is there now, as in a listing of files. Each id gives its events once, however long it stays. */
  listing?: boolean;
  /** Messages that the source gave up before they were read. `status` reports them. */
  gaps?: SourceGap[];
  /** @internal Like a cursor, for a source with many partitions: each replaces only the one of its name. */
  positions?: JsonObject;
  /** @internal For a listing of files: all that are there, whole or not. The cursor then names where they were sought. */
  present?: Sighting[];
  /** @internal All that is wrong with single assets now. Left out, the last report stands. */
  troubles?: AssetTrouble[];
  /** @internal It comes before the source has been reached, and so says nothing of its health. */
  isUnconnected?: true;
}

export interface WatchedAsset extends LogRef {
  choices?: JsonObject;
}

/** In an event log: after a seq, or before the first event of a time. */
export type LogPlace = { epoch: number; seq: number } | { since: number };

/** Some consecutive events. They follow `seq`, which is past the `expired` ones that no longer exist. */
export interface LogStretch {
  epoch: number;
  head: number;
  seq: number;
  expired: number;
  entries: Entry[];
}

/** The event logs of a watcher's assets. One that does not exist gives null. */
export interface WatchedLogs {
  epochOf(log: LogId): Promise<number | null>;
  after(log: LogId, place: LogPlace): Promise<LogStretch | null>;
  /** How many events each has, as last reported. It takes one call, and may be behind. */
  counts(): Promise<Record<LogId, number>>;
}

/** What a source that treats its assets one by one needs to know of them. */
export interface Watched {
  assets: WatchedAsset[];
  /** The time of the deploy that last changed the watcher. */
  deployedAt: number;
  logs: WatchedLogs;
}

export interface SourceGap {
  /** How many messages, if the source knows. */
  count?: number;
  /** What happened, for people. */
  message: string;
}

/** One version of a file, with what tells one upload of it from another. An object in a bucket has only an id. */
export interface Sighting {
  id: string;
  /** When the file was created, in nanoseconds, if its file system records that. */
  created?: bigint;
  /** When its content, name or permissions last changed. Nobody can set this time. */
  changed?: bigint;
}

/** For a source whose messages are versions of files. */
export interface FileVersions<Fields = unknown> {
  fileOf(message: RawMessage<Fields>): string;
  /** Whether the file is there now in another version. */
  isReplaced(message: RawMessage<Fields>, context: Reach): Promise<boolean>;
}

/** What it takes to reach a source. */
export type Reach = Pick<ReadContext, 'signal' | 'root' | 'connectionUrl'>;

export interface ReadContext {
  /** Aborts when the watcher must stop. */
  readonly signal: AbortSignal;
  /** The last one that was stored. */
  readonly cursor: Json | undefined;
  /** @internal */
  readonly positions?: JsonObject;
  /** @internal */
  readonly watched?: Watched;
  /** A name for this watcher at the broker. It is the same on every worker, and differs between projects and namespaces. */
  readonly consumer: string;
  /** The folder of the definitions file. */
  readonly root: string;
  /** The URL of one of the worker's connections. */
  connectionUrl(name: string): Promise<string>;
  /** @internal Reads a variable, as a task's `ctx` does. */
  variable(name: string, ...fallback: unknown[]): Promise<unknown>;
  /** Writes a warning to the worker's log. */
  warn(message: string): void;
}

export interface SourceDefinition<Fields = unknown> {
  /** Names the watcher, and begins its events' ids. Assets that watch one name share one consumer. */
  name: string;
  /** The queue of the workers that can reach the source. */
  queue?: string;
  /**
   * Connects, and yields batches until it is stopped. It is resumed after a `yield` only once that batch is durable,
   * so acknowledge there, and clean up in a `finally`. If it throws or ends, it is called again after a wait.
   */
  read(context: ReadContext): AsyncIterable<Batch<Fields>>;
  /** The mapping of an asset that gives none. By default a JSON object is the `extra`, and no body is no event. */
  map?: MapMessage<Fields, JsonObject>;
  /** Two sources of one name are the same if these are equal. They never leave the worker. */
  settings?: unknown;
  /** @internal */
  versions?: FileVersions<Fields>;
}

export const WATCH = Symbol.for('tidegate.watch');

/** A source, and how its messages become one asset's events. */
export interface Watch<Extra = unknown> {
  /** @internal */
  readonly [WATCH]: { source: SourceDefinition } & Omit<Target, 'ref' | 'schema'>;
  /** Only for its type. */
  readonly '~extra'?: Extra;
}

/** When and where a message's event first happened, whatever the map makes of it. */
export interface Origin {
  at: string;
  airflow: AirflowOrigin;
  /** It begins the event's id in place of the watcher's name, so that two watchers of one source give one event. */
  idPrefix: string;
}

/** One asset's part in a watcher. */
export interface Target {
  ref: LogRef;
  schema?: z.ZodType;
  map: MapMessage<unknown, unknown>;
  /** The options that are the asset's own, and not the shared source's. */
  choices?: JsonObject;
  /** The watcher also sends the asset's events to its source. */
  sends?: true;
  originOf?(message: object): Origin;
}

/** The code of a watcher, which stays in a task process: a source, and the assets that watch it. */
export interface Watcher {
  source: SourceDefinition;
  targets: Map<LogId, Target>;
}
