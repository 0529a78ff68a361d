import { compileEntranceSchema } from '../../model/assets/event.js';
import { clip, invalid, messageOf } from '../../model/base/errors.js';
import { type JsonObject, lenientJson, sizeOf } from '../../model/base/json.js';
import { formatBytes, LIMITS } from '../../model/base/limits.js';
import { iso } from '../../model/base/time.js';
import { ONLY_FOR, type RawMessage, type Target } from '../../model/watchers/source.js';
import { type MappedPart, PART_EVENTS, type WholeMessage } from '../../model/watchers/source-calls.js';
import { bytesOf, draftsOf } from './message.js';

/** A part ends past this size, so that with one more message it still fits through the pipe to the worker. */
const PART_BYTES = LIMITS.messageBytes / 8;
const MESSAGE_BYTES = LIMITS.messageBytes / 2;

/** What the first of these messages give one asset, under one of its deployed schemas. */
export async function mapPart(
  messages: RawMessage[],
  target: Target,
  { watcher, schema, signal }: { watcher: string; schema: JsonObject | undefined; signal: AbortSignal },
): Promise<MappedPart> {
  const context = { watcher, at: iso(Date.now()), deployed: compileEntranceSchema(schema) };
  const part: MappedPart = { drafts: [], totals: [], empty: [], failures: [] };
  let bytes = 0;
  for (const [index, message] of messages.entries()) {
    if (part.drafts.length >= PART_EVENTS || bytes > PART_BYTES) break;
    signal.throwIfAborted();
    try {
      const drafts = await draftsOf(message, target, context);
      const size = sizeOf(drafts);
      if (size > MESSAGE_BYTES)
        throw invalid(
          `its events take ${formatBytes(size)}, over the limit of ${formatBytes(MESSAGE_BYTES)} for one message.`,
        );
      if (drafts.length === 0) part.empty.push(index);
      part.drafts.push(...drafts);
      bytes += size;
    } catch (error) {
      const failure = { place: index, error: clip(reasonOf(error), 5000), message: toWhole(message) };
      part.failures.push(failure);
      bytes += sizeOf(failure);
    }
    part.totals.push(part.drafts.length);
  }
  return part;
}

/** A refused connection to a name with several addresses is an error with no message of its own. */
export function reasonOf(error: unknown): string {
  return messageOf(error) || (error instanceof AggregateError ? messageOf(error.errors[0]) : String(error));
}

function toWhole(message: RawMessage): WholeMessage {
  const { id, body: _, [ONLY_FOR]: _log, ...fields } = message;
  const body = bytesOf(message);
  return { id, fields: lenientJson(fields), body: body && Buffer.from(body).toString('base64') };
}

export function fromWhole({ id, fields, body }: WholeMessage): RawMessage {
  return { ...fields, id, body: body === null ? null : Buffer.from(body, 'base64') };
}
