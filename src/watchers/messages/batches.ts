import { invalid, show } from '../../model/base/errors.js';
import { isRecord, toJson } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { type Batch, type FileVersions, ONLY_FOR, type SourceGap } from '../../model/watchers/source.js';
import type { HeldBatch } from '../../model/watchers/source-calls.js';
import { withDigits } from './digits.js';

/** All of a batch but its messages' contents. */
export function toHeldBatch(
  { messages, present, cursor, ...rest }: Batch,
  versions: FileVersions | undefined,
): HeldBatch {
  const { lag, listing, gaps, positions, troubles, isUnconnected } = rest;
  return {
    ...{ lag, listing, gaps, positions, troubles, isUnconnected },
    cursor: cursor === undefined ? undefined : toJson(withDigits(cursor), 'the cursor', LIMITS.cursorBytes),
    messages: messages.map((message, index) => ({
      id: message.id,
      place: index,
      file: versions?.fileOf(message),
      log: message[ONLY_FOR],
    })),
    present: present?.map(({ id, created, changed }) => ({ id, created: digits(created), changed: digits(changed) })),
  };
}

function digits(value: bigint | undefined): string | undefined {
  return value === undefined ? undefined : String(value);
}

export function checkBatch(batch: unknown): Batch {
  if (!isRecord(batch) || !Array.isArray(batch.messages))
    throw invalid(`read must yield batches such as { messages: [] }, got ${show(batch)}.`);
  if (batch.messages.length > LIMITS.listedItems) {
    const remedy = batch.listing ? 'Narrow it, or move old ones away.' : 'Give fewer at a time.';
    throw invalid(
      `the source gives ${batch.messages.length} things, over the limit of ${LIMITS.listedItems}. ${remedy}`,
    );
  }
  for (const [index, message] of batch.messages.entries()) {
    if (!isRecord(message) || typeof message.id !== 'string' || message.id === '')
      throw invalid(`message ${index + 1} of a batch has no id. Give each one that is the same on every delivery.`);
    const body = message.body ?? '';
    if (typeof body !== 'string' && !(body instanceof Uint8Array))
      throw invalid(`the body of message ${show(message.id)} must be text or bytes. Use JSON.stringify, or a field.`);
  }
  if (batch.gaps !== undefined && !(Array.isArray(batch.gaps) && batch.gaps.every(isGap)))
    throw invalid(`gaps must be a list such as [{ count: 3, message: 'they expired' }], got ${show(batch.gaps)}.`);
  return batch as unknown as Batch;
}

function isGap(gap: unknown): gap is SourceGap {
  if (!isRecord(gap) || typeof gap.message !== 'string') return false;
  return gap.count === undefined || (Number.isSafeInteger(gap.count) && Number(gap.count) > 0);
}
