// Each read costs queries, which Temporal Cloud bills. So a page that nobody is using reads less often.

/** The event that says that somebody is using the page again. */
export const RETURNED = 'tidegate:returned';

const LEFT_AFTER = 5 * 60_000;
const LEAST_PAUSE_WHEN_LEFT = 30_000;

let usedAt = Date.now();
const isLeft = (): boolean => Date.now() - usedAt > LEFT_AFTER;

function noteUse(): void {
  const wasLeft = isLeft();
  usedAt = Date.now();
  if (wasLeft) dispatchEvent(new Event(RETURNED));
}

for (const name of ['pointermove', 'pointerdown', 'keydown', 'wheel', 'hashchange', 'visibilitychange'])
  addEventListener(name, noteUse, { capture: true, passive: true });

/** The pause to make before the next read, in milliseconds. */
export function paced(pause: number): number {
  return isLeft() ? Math.max(pause, LEAST_PAUSE_WHEN_LEFT) : pause;
}
