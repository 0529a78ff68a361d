import { useEffect, useRef, useState } from 'preact/hooks';
import { type ApiError, CHANGED, request } from './api.js';
import { paced, RETURNED } from './attendance.js';

/** With both, the data is what was last seen before the error. With neither, it is loading. */
export interface Resource<T> {
  data?: T;
  error?: ApiError;
}

export const LIVE = 2000;
export const SLOW = 6000;
export const ONCE = Number.POSITIVE_INFINITY;
const RETRY = 3000;

/**
 * Reads `path` now, after each change made here, and `every` so often while the tab is visible. Null reads nothing.
 * A new `every` reads at once, so a function must stay the same one.
 */
export function useResource<T>(path: string | null, every: number | ((data: T) => number) = LIVE): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path?: string }>({});

  useEffect(() => {
    if (path === null) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let pace = typeof every === 'number' ? every : LIVE;
    let [last, busy, again, ended] = ['', false, false, false];
    const look = async (): Promise<void> => {
      clearTimeout(timer);
      again = busy;
      if (busy) return;
      busy = true;
      let wait: number;
      try {
        const text = await request(path);
        if (!ended && text !== last) {
          const data = JSON.parse(text) as T;
          setState({ path, data });
          if (typeof every === 'function') pace = every(data);
        }
        [last, wait] = [text, pace];
      } catch (error) {
        if (!ended)
          setState((old) => ({ path, data: old.path === path ? old.data : undefined, error: error as ApiError }));
        [last, wait] = ['', Math.min(pace, RETRY)];
      }
      busy = false;
      if (!ended && (again || wait !== ONCE)) timer = setTimeout(wake, again ? 0 : paced(wait));
    };
    const wake = (): void => void (document.hidden || look());
    void look();
    const resume = (): void => void (pace === ONCE || wake());
    addEventListener(CHANGED, wake);
    addEventListener(RETURNED, resume);
    document.addEventListener('visibilitychange', wake);
    return () => {
      ended = true;
      clearTimeout(timer);
      removeEventListener(CHANGED, wake);
      removeEventListener(RETURNED, resume);
      document.removeEventListener('visibilitychange', wake);
    };
  }, [path, every]);

  return state.path === path ? state : {};
}

/** One page of a list stays until the next has come, so that nothing flickers and the keyboard keeps its place. */
export function usePage<T>(path: string, every?: number): Resource<T> & { turning: boolean } {
  const page = useResource<T>(path, every);
  const shown = useRef(page);
  const turning = page.data === undefined && !page.error;
  if (!turning) shown.current = page;
  return { ...shown.current, turning };
}
