import pTimeout from 'p-timeout';

/** Lets a few calls run at once, and the others in the order in which they came. */
export class Turns {
  private readonly waiting: (() => void)[] = [];

  constructor(private free: number) {}

  /** A caller whose signal aborts leaves at once, and its call is not made. */
  take<T>(call: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const turn = async (): Promise<T> => {
      if (this.free > 0) this.free--;
      else await new Promise<void>((resolve) => this.waiting.push(resolve));
      try {
        signal?.throwIfAborted();
        return await call();
      } finally {
        const next = this.waiting.shift();
        if (next) next();
        else this.free++;
      }
    };
    return pTimeout(turn(), { milliseconds: Number.POSITIVE_INFINITY, signal });
  }
}
