import type { z } from 'zod';
import { type Draft, parseDraft } from '../../model/assets/event.js';
import { invalid, show, suggest } from '../../model/base/errors.js';
import { hash } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { parse } from '../../model/base/parse.js';
import { decodeText, readJson } from '../../model/base/read.js';
import { SECOND } from '../../model/base/time.js';
import type { RawMessage, SourceMessage, Target } from '../../model/watchers/source.js';
import { withTimeout } from '../waits.js';
import { withDigits } from './digits.js';
import { guardParts } from './text-parts.js';

const LONGEST_MAP = 30 * SECOND;
const EVENT_FIELDS = ['extra', 'partition', 'version', 'checks', 'id'];

export function bytesOf({ body }: RawMessage): Uint8Array | null {
  return typeof body === 'string' ? Buffer.from(body) : (body ?? null);
}

function toMessage(raw: RawMessage): SourceMessage {
  const body = bytesOf(raw);
  const text = (): string => decodeText(message.body ?? new Uint8Array(), 'the message');
  const message: SourceMessage = { ...raw, body, text, json: () => readJson(text(), 'the message') as never };
  if (raw.notUtf8) guardParts(message, raw.notUtf8);
  return message;
}

/**
 * Reads JSON as `message.json()` does, for a file in a map or an answer in a poll. A byte order mark is dropped, bytes
 * that are not UTF-8 are refused, and a number too long for a double becomes a string of its digits.
 *
 * @example
 * inbox.map(async ({ path }) => ({ extra: parseJson(await readFile(path)) }));
 */
// biome-ignore lint/suspicious/noExplicitAny: as with JSON.parse, so that it can be given as any asset's `extra`.
export function parseJson<Value = any>(content: string | Uint8Array | ArrayBuffer): NoInfer<Value> {
  if (typeof content === 'string') return readJson(content, 'the content') as Value;
  const bytes = content instanceof ArrayBuffer ? new Uint8Array(content) : content;
  if (!(bytes instanceof Uint8Array))
    throw invalid(`parseJson takes text or bytes, got ${show(content)}. Is an "await" missing?`);
  return parseJson(decodeText(bytes, 'the content'));
}

/** The usual slip is to return the data itself. */
export function checkEvent<T extends object>(event: T, from: string): T {
  const stray = Object.keys(event).find((key) => !EVENT_FIELDS.includes(key));
  if (stray === undefined) return event;
  const remedy = suggest(stray, EVENT_FIELDS) || ' Put your data under "extra", as in { extra: { rows: 12 } }.';
  throw invalid(`${from} returned an event with the unknown field ${show(stray)}.${remedy}`);
}

function eventId(prefix: string, message: string, nth: number): string {
  const id = `${prefix}/${message}${nth > 0 ? `#${nth + 1}` : ''}`;
  return id.length > LIMITS.eventTextLength ? `${prefix}/${hash(id, 40)}` : id;
}

/** The events that a message gives one asset. It throws if any of them would not get into the log. */
export async function draftsOf(
  raw: RawMessage,
  { map, schema, originOf }: Target,
  { watcher, at, deployed }: { watcher: string; at: string; deployed: z.ZodType | null },
): Promise<Draft[]> {
  const returned = map(toMessage(raw));
  const mapped: unknown = returned instanceof Promise ? await withTimeout(returned, 'map', LONGEST_MAP) : returned;
  if (mapped === null || mapped === undefined || mapped === false) return [];
  const events: unknown[] = Array.isArray(mapped) ? mapped : [mapped];
  if (events.length > LIMITS.emitsPerTask)
    throw invalid(`map returned ${events.length} events, over the limit of ${LIMITS.emitsPerTask} for one message.`);
  const { at: happenedAt = at, idPrefix = watcher, ...origin } = originOf?.(raw) ?? {};
  return events.map((event, nth) => {
    if (typeof event !== 'object' || event === null)
      throw invalid(`map must return an event such as { extra }, a list of them, or null, got ${show(event)}.`);
    const draft = parseDraft(withDigits(checkEvent(event, 'map')), deployed);
    if (schema) parse(schema, draft.extra ?? {}, 'extra');
    return { ...draft, id: draft.id ?? eventId(idPrefix, raw.id, nth), at: happenedAt, source: { watcher, ...origin } };
  });
}
