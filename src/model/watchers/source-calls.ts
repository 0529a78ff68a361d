import type { Draft } from '../assets/event.js';
import type { LogId } from '../base/ids.js';
import type { JsonObject } from '../base/json.js';
import type { Batch, ReadContext } from './source.js';

// A source and its maps run in a task process, and its messages stay there. The worker gets their ids and their events.

/** A message of the batch in hand. Its `id` may differ from the one that the source gave. */
export interface HeldMessage {
  id: string;
  place: number;
  /** For a source of files, which file it is a version of. */
  file?: string;
  /** The one asset that it is offered to, if not all. */
  log?: LogId;
}

/** A whole message, as a dead letter keeps it. `body` is in base64. */
export interface WholeMessage {
  id: string;
  fields: object;
  body: string | null;
}

export interface HeldBatch extends Omit<Batch, 'messages' | 'present'> {
  messages: HeldMessage[];
  present?: { id: string; created?: string; changed?: string }[];
}

/** What the first of some messages give one asset: as many as make one part. */
export interface MappedPart {
  drafts: Draft[];
  /** How many drafts there were after each message. */
  totals: number[];
  /** The places of the messages that gave none. */
  empty: number[];
  failures: { place: number; error: string; message: WholeMessage }[];
}

interface Named {
  watcher: string;
}

export interface SourceCalls {
  /** `logs` are the assets that are deployed. */
  openSource(
    params: Named & Pick<ReadContext, 'cursor' | 'positions' | 'consumer'> & { logs: LogId[]; deployedAt: number },
  ): void;
  /** Lets the source acknowledge its last batch. There is none if the source has ended. */
  nextBatch(params: null): { batch?: HeldBatch };
  /** `schema` is the asset's, as it is deployed. */
  mapMessages(
    params: Named & { log: LogId; schema?: JsonObject; messages: (HeldMessage | WholeMessage)[] },
  ): MappedPart;
  /** The file that a dead letter is a version of. */
  fileOf(params: Named & Omit<WholeMessage, 'body'>): string;
  /** Whether a dead letter's file is there now in another version. */
  isReplaced(params: Named & WholeMessage): boolean;
}

export type CallSource = <Name extends keyof SourceCalls>(
  method: Name,
  params: Parameters<SourceCalls[Name]>[0],
) => Promise<ReturnType<SourceCalls[Name]>>;

/** A part of a batch ends with the message that brings one asset to this many events. */
export const PART_EVENTS = 2000;
