import { open } from 'node:fs/promises';
import { invalid, show, TidegateError } from '../../../model/base/errors.js';
import { formatBytes, LIMITS } from '../../../model/base/limits.js';
import { type Line, Lines } from '../../../model/base/lines.js';
import { decodeText, readOwnJson } from '../../../model/base/read.js';

const CHUNK = 64 * 1024;

/** Reads the JSON Lines that a program appends to a file, while it runs. */
export class OutputFile {
  private readonly lines: OutputLines;
  private offset = 0;
  /** The last bytes read. If they have changed, the file was overwritten, and lines may have been lost. */
  private seam = Buffer.alloc(0);

  constructor(
    private readonly path: string,
    onValue: (value: unknown) => void,
  ) {
    this.lines = new OutputLines(onValue);
  }

  /** Passes on the whole lines that have been added. */
  async read(): Promise<void> {
    const file = await open(this.path).catch((error: NodeJS.ErrnoException) => {
      throw invalid(`TIDEGATE_OUTPUT cannot be read (${error.code}). Only append to it.`);
    });
    try {
      const { size } = await file.stat();
      do {
        const { seam } = this;
        const room = Buffer.allocUnsafe(seam.length + Math.min(CHUNK, Math.max(0, size - this.offset)));
        const { bytesRead } = await file.read(room, 0, room.length, this.offset - seam.length);
        if (bytesRead < room.length || !room.subarray(0, seam.length).equals(seam)) {
          throw invalid('TIDEGATE_OUTPUT was overwritten. Append to it: open it with "a", or use >> in a shell.');
        }
        this.offset += room.length - seam.length;
        if (this.offset > LIMITS.outputBytes) {
          throw invalid(`TIDEGATE_OUTPUT is over the limit of ${formatBytes(LIMITS.outputBytes)}. Write less often.`);
        }
        this.seam = room.subarray(-1024);
        this.lines.push(room.subarray(seam.length));
      } while (this.offset < size);
    } finally {
      await file.close();
    }
  }

  /** Passes on a last line that has no line break. */
  end(): void {
    this.lines.end();
  }
}

/** Parses what a program has written to `TIDEGATE_OUTPUT`. An error names the line. */
export class OutputLines {
  private readonly lines = new Lines(LIMITS.outputLineBytes);
  private count = 0;

  constructor(private readonly onValue: (value: unknown) => void) {}

  push(chunk: Uint8Array): void {
    for (const line of this.lines.push(chunk)) this.take(line);
  }

  end(): void {
    for (const line of this.lines.end()) this.take(line);
  }

  private take(line: Line): void {
    this.count++;
    try {
      const text = textOf(line);
      if (text !== '') this.onValue(parseLine(text));
    } catch (error) {
      throw error instanceof TidegateError ? invalid(`TIDEGATE_OUTPUT line ${this.count}: ${error.message}`) : error;
    }
  }
}

function textOf({ bytes, cut }: Line): string {
  if (cut) {
    const limit = formatBytes(LIMITS.outputLineBytes);
    throw invalid(`it is over the limit of ${limit}. Store the data elsewhere and pass its location.`);
  }
  try {
    return decodeText(bytes, 'it').trim();
  } catch {
    throw invalid('it is not UTF-8. Open the file with that encoding.');
  }
}

function parseLine(text: string): unknown {
  try {
    return readOwnJson(text, 'it');
  } catch (error) {
    if (!((error as Error).cause instanceof SyntaxError)) throw error;
    // The parser's own message quotes a few letters from the middle, which could not be masked.
    const remedy = /\b(?:NaN|Infinity)\b/.test(text)
      ? 'JSON has no NaN or Infinity.'
      : 'Write one object on each line.';
    throw invalid(`${show(text)} is not JSON. ${remedy}`);
  }
}
