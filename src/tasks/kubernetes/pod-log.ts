import { setTimeout as sleep } from 'node:timers/promises';
import { type LogPosition, LogResumer, parseStamp } from '../../core/kubernetes/log-position.js';
import { keepLast, type PrintedLine } from '../../core/runs/failure-causes.js';
import { messageOf } from '../../model/base/errors.js';
import { LIMITS } from '../../model/base/limits.js';
import { type Line, Lines } from '../../model/base/lines.js';
import { displayText } from '../../model/base/read.js';
import { backoff, iso, MINUTE, SECOND } from '../../model/base/time.js';
import { pause, plainText } from '../processes/output.js';
import type { Watch } from '../remote/shape.js';
import type { Api } from './api.js';
import { mayPass, refusalOf } from './errors.js';

const [SPACE, CR] = [0x20, 0x0d];
/** Stands for a carriage return until the timestamp is off, since only a line feed is followed by a new one. */
const SEPARATOR = 0x1e;
const LAST_TRIES = 6;
/** A stream ends by itself soon after its container. */
const QUIET = 2 * SECOND;

/** Where the log of each container has been copied to. */
export type LogCursor = Record<string, LogPosition>;

/** Copies one container's log into the task's, each line once however often the stream breaks. */
export class PodLog {
  /** Its last lines, for naming the cause of a failure. */
  readonly printed: PrintedLine[] = [];
  private readonly stopping = new AbortController();
  private following: Promise<void> | undefined;
  private hasEnded = false;
  private hasWarned = false;
  private readAt = 0;

  constructor(
    private readonly api: Api,
    private readonly podPath: string,
    private readonly container: string,
    private readonly watch: Watch<LogCursor>,
    private readonly signal: AbortSignal,
  ) {}

  /** Reads in the background. A log that cannot be read fails no task. */
  follow(): void {
    const signal = AbortSignal.any([this.signal, this.stopping.signal]);
    this.following ??= (async () => {
      for (let failures = 1; !this.hasEnded; failures++) {
        const before = this.readAt;
        await this.read(true, signal).catch((error: unknown) => {
          signal.throwIfAborted();
          return failures > 2 || refusalOf(error)?.status === 403 ? this.warn(error) : undefined;
        });
        if (this.readAt !== before) failures = 1;
        if (!this.hasEnded) await sleep(backoff(failures, SECOND, 30 * SECOND), undefined, { signal });
      }
    })().catch(() => {});
  }

  /** Reads the rest, once the container has ended. */
  async finish(): Promise<void> {
    this.hasEnded = true;
    for (let before = -1; before !== this.readAt && this.following; ) {
      before = this.readAt;
      await Promise.race([this.following, sleep(QUIET, undefined, { ref: false })]);
    }
    await this.stop();
    for (let tries = 1; ; tries++) {
      try {
        return await this.read(false, this.signal);
      } catch (error) {
        this.signal.throwIfAborted();
        // The pod has gone, or its container never started.
        if ([400, 404].includes(refusalOf(error)?.status ?? 0)) return;
        if (tries === LAST_TRIES || !mayPass(error)) return this.warn(error);
        await sleep(backoff(tries, 500, 10 * SECOND), undefined, { signal: this.signal });
      }
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.following;
  }

  private async read(follow: boolean, signal: AbortSignal): Promise<void> {
    const { container, watch } = this;
    const from = watch.cursor?.[container];
    const resumer = new LogResumer(from);
    const sinceTime = from && iso(from.second * SECOND).replace('.000', '');
    const query = { container, timestamps: 'true', follow: String(follow), sinceTime };
    const lines = new Lines(LIMITS.logLineBytes);
    const pass = async (found: Iterable<Line>): Promise<void> => {
      const { position, hasGap } = resumer;
      const texts = [...found].flatMap((line) => newTexts(line, resumer));
      if (resumer.position === position || !resumer.position) return;
      const cursor = { ...watch.cursor, [container]: resumer.position };
      if (resumer.hasGap && !hasGap)
        await watch.print(
          ['Lines may be missing here: the node rotated the log while it was not being read.'],
          watch.cursor ?? {},
          'warn',
        );
      for (const text of texts) keepLast(this.printed, { text, stream: 'stdout' });
      await watch.print(texts, cursor);
      this.readAt = performance.now();
      await pause();
    };
    for await (const chunk of this.api.stream(`${this.podPath}/log`, { query, signal }, follow ? 0 : MINUTE))
      await pass(lines.push(chunk.includes(CR) ? chunk.map((byte) => (byte === CR ? SEPARATOR : byte)) : chunk));
    // A stream that follows may have been cut in the middle of a line.
    if (!follow) await pass(lines.end());
  }

  private async warn(error: unknown): Promise<void> {
    if (this.hasWarned && !this.hasEnded) return;
    this.hasWarned = true;
    const line = `The pod's log cannot be read${this.hasEnded ? ', so its end may be missing' : ' for now'}: ${messageOf(error)}`;
    await this.watch.print([line], this.watch.cursor ?? {}, 'warn');
  }
}

function newTexts({ bytes, cut }: Line, resumer: LogResumer): string[] {
  const space = bytes.indexOf(SPACE);
  const stamp = parseStamp(displayText(bytes.subarray(0, Math.min(Math.max(space, 0), 40))));
  // What has no timestamp is a complaint of the kubelet.
  if (!stamp || !resumer.isNew(stamp)) return [];
  const texts: string[] = [];
  for (let start = space + 1, end = 0; end !== -1; start = end + 1) {
    end = bytes.indexOf(SEPARATOR, start);
    const text = plainText({ bytes: bytes.subarray(start, end === -1 ? undefined : end), cut: cut && end === -1 });
    if (text !== undefined) texts.push(text);
  }
  return texts;
}
