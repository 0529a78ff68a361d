import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { clip, invalid, messageOf, show, suggest, TidegateError } from '../model/errors.js';
import type { EventInput } from '../model/event.js';
import { isRecord } from '../model/json.js';

const FIELDS = ['id', 'extra', 'partition', 'version'];
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;

export interface EventFile {
  events: EventInput[];
  /** The file and line of an event. */
  label(index: number): string;
}

/** Reads JSON Lines from a file, or from standard input for `-`. */
export async function readEventFile(file: string): Promise<EventFile> {
  const name = file === '-' ? 'standard input' : file;
  const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw invalid(`${name} cannot be read (${messageOf(error)}). Check the path.`);
  });
  const events: EventInput[] = [];
  const numbers: number[] = [];
  // Latin-1 keeps each byte as it is, so that each line can be decoded, and blamed, alone.
  for (const [index, raw] of bytes
    .toString('latin1')
    .split(/\r\n?|\n/)
    .entries()) {
    try {
      const line = decode(Buffer.from(raw, 'latin1'));
      if (line === '') continue;
      events.push(eventIn(line));
      numbers.push(index + 1);
    } catch (error) {
      throw error instanceof TidegateError
        ? invalid(`${name} line ${index + 1}: ${error.message} Nothing was published.`)
        : error;
    }
  }
  return { events, label: (index) => `${name} line ${numbers[index]}` };
}

function decode(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw invalid('it is not UTF-8 text. Save the file as UTF-8.');
  // trim() takes a byte order mark too.
  return bytes.toString().trim();
}

function eventIn(line: string): EventInput {
  const example = 'Write one event on each line, such as {"id":"a","extra":{"rows":12}}.';
  const event = parseJson(line, 'it', example);
  if (!isRecord(event)) throw invalid(`it must be an object, got ${show(event)}. ${example}`);
  const unknown = Object.keys(event).find((key) => !FIELDS.includes(key));
  if (unknown === undefined) return event;
  const remedy = suggest(unknown, FIELDS) || ` An event has ${FIELDS.join(', ')}; your own fields go in extra.`;
  throw invalid(`the event has the unknown field ${show(unknown)}.${remedy}`);
}

/** `JSON.parse`, except that it refuses an integer that it would round. */
export function parseJson(text: string, what: string, remedy: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw invalid(`${what} is not JSON (${messageOf(error)}). ${remedy}`);
  }
  const tokens = /\d{16}/.test(text) ? (text.match(STRING_OR_NUMBER) ?? []) : [];
  const rounded = tokens.find((token) => /^-?\d{16,}$/.test(token) && String(Number(token)) !== token);
  if (rounded)
    throw invalid(
      `${what} has the number ${clip(rounded, 60)}, which is too large to keep exactly. Write it as a string.`,
    );
  return value;
}
