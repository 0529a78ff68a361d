import { clip } from '../../model/base/errors.js';
import type { Json } from '../../model/base/json.js';
import { SECOND } from '../../model/base/time.js';
import type { RemoteProgress } from '../../model/runs/remote.js';
import type { LogLevel } from '../../model/runs/task-log.js';
import type { Attempt } from '../attempts/attempt.js';
import type { Watch } from './shape.js';

/** Work that prints all the time then costs as many heartbeats as any other task. */
const WRITE_EVERY = 3 * SECOND;
const MOST_HELD = 1024 * 1024;
/** Each note is a signal, of which a run can take only so many. */
const MOST_NOTES = 20;

/**
 * Copies remote work's lines into the task's log. It holds them back until it can send a heartbeat with their cursor,
 * so that the attempt after a lost worker begins where this one's log ends.
 */
export class Watcher<Cursor extends Json> implements Watch<Cursor> {
  cursor: Cursor | undefined;
  /** When the other system last answered. */
  answeredAt = Date.now();
  private held: [LogLevel, string][] = [];
  private heldLength = 0;
  private writtenAt = 0;
  private timer: NodeJS.Timeout | undefined;
  private shown: string | undefined;
  private notes = 0;
  private telling: Promise<void> = Promise.resolve();

  constructor(
    private readonly attempt: Attempt,
    private readonly progress: RemoteProgress,
    private readonly tell: (news: { note: string | undefined } | { ref: Json }) => Promise<void>,
  ) {
    this.cursor = progress.cursor as Cursor | undefined;
  }

  async print(lines: string[], cursor: Cursor, level: LogLevel = 'info'): Promise<void> {
    this.attempt.signal.throwIfAborted();
    this.answeredAt = Date.now();
    this.cursor = cursor;
    for (const line of lines) {
      this.held.push([level, line]);
      this.heldLength += line.length + 1;
    }
    const wait = this.writtenAt + WRITE_EVERY - Date.now();
    if (this.heldLength > MOST_HELD) await this.checkpoint();
    else if (this.held.length > 0) this.timer ??= setTimeout(() => void this.checkpoint(), Math.max(wait, 0));
    await this.attempt.log.backlog;
  }

  note(text?: string): void {
    this.answeredAt = Date.now();
    this.show(text);
  }

  async store(ref: Json): Promise<void> {
    await this.telling;
    await this.checkpoint();
    await this.tell({ ref });
  }

  show(text: string | undefined): void {
    const allowed = this.attempt.input.stateWrites > 0 ? MOST_NOTES : 0;
    if (text === this.shown || this.notes >= allowed) return;
    this.shown = text;
    // The last one stays for good, so it must not say what may cease to be true.
    const note = ++this.notes < allowed && text ? clip(this.attempt.log.masks.text(text), 400) : undefined;
    this.telling = this.telling.then(() => this.tell({ note })).catch(() => {});
  }

  /** Writes the lines that are held. The attempt's last report has their cursor. */
  write(): void {
    clearTimeout(this.timer);
    for (const [level, line] of this.held) {
      if (level === 'info') this.attempt.log.print(line, 'stdout');
      else this.attempt.log.write(level, line);
    }
    this.progress.cursor = this.cursor;
    [this.held, this.heldLength, this.timer, this.writtenAt] = [[], 0, undefined, Date.now()];
  }

  private async checkpoint(): Promise<void> {
    this.write();
    await this.attempt.backend.remote?.heartbeat();
  }
}
