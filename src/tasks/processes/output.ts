// Not the global ones: under a test's fake timers a slice would never end, and would hold up all later output.
import { setImmediate, setTimeout } from 'node:timers';
import { stripVTControlCharacters } from 'node:util';
import { formatBytes, LIMITS } from '../../model/base/limits.js';
import { type Line, Lines } from '../../model/base/lines.js';
import { displayText } from '../../model/base/read.js';
import type { LogWriter } from '../logs/attempt-log.js';

export type Stream = 'stdout' | 'stderr';

/** Takes the lines of a program. */
export type LineSink = Pick<LogWriter, 'print' | 'write' | 'backlog'> & { label?: string };

/** All output together gets this many milliseconds of the worker at a time, and then lets other work go first. */
const SLICE = 2;

let slice: { endsAt: number; over: Promise<void> } | undefined;

/** Defined if whoever handles output must wait for it. A flood then slows its own program, and not the worker. */
export function pause(sink?: Pick<LineSink, 'backlog'>): Promise<void> | undefined {
  const now = performance.now();
  slice ??= {
    endsAt: now + SLICE,
    over: new Promise<void>((resolve) =>
      setImmediate(() => {
        const next = (): void => {
          slice = undefined;
          resolve();
        };
        if (performance.now() < now + SLICE) next();
        else setTimeout(next, 1);
      }),
    ),
  };
  return sink?.backlog ?? (now > slice.endsAt ? slice.over : undefined);
}

/** The ellipsis tells the masks that a secret may have been cut short there. */
export function cutShort(text: string): string {
  return `${text}… [the rest is left out: a line may have ${formatBytes(LIMITS.logLineBytes)}]`;
}

/** Turns one stream of a program into lines of plain text. It holds one line at most. */
export class Output {
  private readonly lines = new Lines(LIMITS.logLineBytes);

  constructor(
    private readonly onLine: (text: string) => void,
    private readonly sink: Pick<LineSink, 'backlog'>,
  ) {}

  /** Push no more until what this returns has resolved. */
  push(chunk: Uint8Array): Promise<void> | undefined {
    const lines = this.lines.push(chunk);
    const passSome = (): Promise<void> | undefined => {
      for (let next = lines.next(); !next.done; next = lines.next()) {
        this.pass(next.value);
        const waiting = pause(this.sink);
        if (waiting) return waiting;
      }
      return undefined;
    };
    const passRest = async (first: Promise<void>): Promise<void> => {
      for (let waiting: Promise<void> | undefined = first; waiting; waiting = passSome()) await waiting;
    };
    const waiting = passSome();
    return waiting && passRest(waiting);
  }

  /** Passes on a last line that has no line break. */
  end(): void {
    for (const line of this.lines.end()) this.pass(line);
  }

  private pass(line: Line): void {
    const text = plainText(line);
    if (text !== undefined) this.onLine(text);
  }
}

/** A line of a program as a log shows it. Undefined if it is blank. */
export function plainText({ bytes, cut }: Line): string | undefined {
  if (bytes.length === 0) return undefined;
  // A log is only shown, so bytes that are not UTF-8 fail nothing. A cut may fall inside a character.
  const shown = cut ? displayText(bytes).replace(/\uFFFD$/, '') : displayText(bytes);
  const text = stripVTControlCharacters(shown).replace(/[^\P{Cc}\t]|[\u2028-\u202e\u2066-\u2069]/gu, '');
  if (text.trim() === '') return undefined;
  return cut ? cutShort(text) : text;
}
