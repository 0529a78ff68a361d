import { setTimeout as sleep } from 'node:timers/promises';
import { KEY_LABEL } from '../../core/kubernetes/names.js';
import type { KubernetesObject } from '../../core/kubernetes/objects.js';
import type { SecretFinder } from '../../core/kubernetes/secrets.js';
import { invalid } from '../../model/base/errors.js';
import { backoff, formatDuration, MINUTE, SECOND } from '../../model/base/time.js';
import type { Attempt } from '../attempts/attempt.js';
import { secretsIn } from '../secrets/sensitive.js';
import type { Api } from './api.js';
import { ifMissing, refusalOf } from './errors.js';

/** On top of the time that its pods are given to stop. */
const TIME_TO_GO = 3 * MINUTE;

/** One object of a task. `path` is that of its collection, and `label` is the value of its key label. */
export interface Place {
  api: Api;
  path: string;
  name: string;
  label: string;
  signal: AbortSignal;
}

export function secretFinder({ log }: Attempt): SecretFinder {
  const isKnown = (text: string): boolean => log.masks.text(text) !== text;
  const isLikely = (text: string, name = ''): boolean =>
    isKnown(text) || log.masks.mayHoldShort(text) || secretsIn(name, text).length > 0;
  return { isKnown, isLikely };
}

export function read<T extends KubernetesObject>({ api, path, name, signal }: Place): Promise<T | undefined> {
  return api.call<T>('GET', `${path}/${encodeURIComponent(name)}`, { signal }).catch(ifMissing);
}

export function isOwn({ label }: Place, { metadata }: KubernetesObject): boolean {
  return metadata.labels?.[KEY_LABEL] === label;
}

/**
 * Creates the object, or gives the one that has its name. A quota refuses even an object that exists, so only a second
 * look tells that nothing was created. `refusal` makes the error for that case.
 */
export async function create(place: Place, body: object, refusal: (error: Error) => Error): Promise<KubernetesObject> {
  const { api, path, signal } = place;
  try {
    // A misspelt field would otherwise be dropped in silence.
    return await api.call('POST', path, { body, query: { fieldValidation: 'Strict' }, signal });
  } catch (error) {
    if ((error as { code?: string }).code === 'no-server' || !refusalOf(error)) throw error;
    const existing = await read(place);
    if (existing) return existing;
    throw refusal(error as Error);
  }
}

/** With `Foreground`, the object stays until what it owns is gone. The uid spares a newer object of the same name. */
export async function remove(
  place: Place,
  propagationPolicy: 'Foreground' | 'Background',
  uid?: string,
): Promise<void> {
  const { api, path, name, signal } = place;
  const body = { propagationPolicy, preconditions: uid && { uid } };
  await api.call('DELETE', `${path}/${encodeURIComponent(name)}`, { body, signal }).catch(ifMissing);
}

/** Waits until `left` gives nothing. */
export async function untilGone(left: () => Promise<KubernetesObject[]>, signal: AbortSignal): Promise<void> {
  const began = Date.now();
  for (let looks = 1, objects = await left(); objects.length > 0; looks++, objects = await left()) {
    const grace = Math.max(...objects.map(({ metadata }) => metadata.deletionGracePeriodSeconds ?? 0));
    const limit = TIME_TO_GO + grace * SECOND;
    if (Date.now() - began > limit) {
      const names = objects.map(({ metadata }) => JSON.stringify(metadata.name)).join(' and ');
      throw invalid(
        `${names} had not gone after ${formatDuration(limit)}. A node may be out of reach, or a finalizer may be stuck.`,
      );
    }
    await sleep(backoff(looks, 100, 3 * SECOND), undefined, { signal });
  }
}

/** Lets a loop sleep until something has changed. */
export class Changes {
  private hasChanged = false;
  private wake: (() => void) | undefined;

  constructor(private readonly signal: AbortSignal) {}

  readonly notify = (): void => {
    this.hasChanged = true;
    this.wake?.();
  };

  /** Returns at once if something has changed since the last call. */
  async next(atMost: number): Promise<void> {
    if (!this.hasChanged && !this.signal.aborted) {
      const timer = setTimeout(this.notify, atMost);
      this.signal.addEventListener('abort', this.notify);
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      clearTimeout(timer);
      this.signal.removeEventListener('abort', this.notify);
    }
    this.hasChanged = false;
    this.signal.throwIfAborted();
  }
}
