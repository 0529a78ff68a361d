// Kubernetes can resume a log only at a whole second, and many lines can have one timestamp.

/** The newest timestamp of the lines that have been read, and how many of those lines are in its second. */
export type LogPosition = { second: number; nanos: number; count: number };

type Stamp = Omit<LogPosition, 'count'>;

export function parseStamp(text: string): Stamp | undefined {
  const [, whole, fraction = '', zone] =
    /^(\d{4}-\d\d-\d\dT[\d:]{8})(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  return whole ? { second: Date.parse(whole + zone) / 1000, nanos: Number(fraction.padEnd(9, '0')) } : undefined;
}

/** Tells the new lines of a stream that begins at the second of `position` from those that were read before. */
export class LogResumer {
  /** Set if lines that were read before are no longer there. The log was rotated, so unread ones may be gone too. */
  hasGap = false;
  private repeats: number;

  constructor(public position: LogPosition | undefined) {
    this.repeats = position?.count ?? 0;
  }

  isNew({ second, nanos }: Stamp): boolean {
    const { position } = this;
    if (!position || second > position.second) {
      this.hasGap ||= this.repeats > 0;
      [this.position, this.repeats] = [{ second, nanos, count: 1 }, 0];
      return true;
    }
    // Standard output and standard error are stamped apart, so a line can be older than the one before it.
    if (second < position.second) return this.repeats === 0;
    if (this.repeats > 0 && nanos <= position.nanos) {
      this.repeats--;
      return false;
    }
    this.hasGap ||= this.repeats > 0;
    this.position = { second, nanos: Math.max(nanos, position.nanos), count: position.count - this.repeats + 1 };
    this.repeats = 0;
    return true;
  }
}
