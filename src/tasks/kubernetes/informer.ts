import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesObject } from '../../core/kubernetes/objects.js';
import { Lines } from '../../model/base/lines.js';
import { displayText, readJson } from '../../model/base/read.js';
import { SECOND } from '../../model/base/time.js';
import type { Api } from './api.js';
import { refusalOf } from './errors.js';

const WATCH_SECONDS = 300;
const LARGEST_OBJECT = 16 * 1024 * 1024;

export interface Collection<T> {
  path: string;
  labelSelector?: string;
  /** Which task's subscription an object belongs to. */
  groupOf(object: T): string | undefined;
  /** Keeps what tasks read of an object. */
  trim(object: T): T;
}

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/** It hears of each object that has changed or has gone, and with no object of a new list or a failure. */
export type Listener<T> = (object?: T) => void;

/** One list and one watch of a collection, which all the tasks that wait on it share. */
export class Informer<T extends KubernetesObject> {
  /** Set when it has ended for good. */
  failure: unknown;
  isListed = false;
  private groups = new Map<string, Map<string, T>>();
  private readonly listeners = new Map<string, Set<Listener<T>>>();
  private readonly closing = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly collection: Collection<T>,
    private readonly onEnd: () => void,
  ) {
    this.run().catch((error: unknown) => {
      if (this.closing.signal.aborted) return;
      this.failure = error;
      this.close();
      this.tellAll();
    });
  }

  objects(group: string): T[] {
    return [...(this.groups.get(group)?.values() ?? [])];
  }

  /** Gives the function that ends the subscription. The watch ends with the last one. */
  subscribe(group: string, listener: Listener<T>): () => void {
    const listeners = this.listeners.get(group) ?? new Set();
    this.listeners.set(group, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(group);
      if (this.listeners.size === 0) this.close();
    };
  }

  private close(): void {
    if (!this.closing.signal.aborted) this.onEnd();
    this.closing.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.closing;
    let version: string | undefined;
    for (;;) {
      version ??= await this.list();
      const pause = Date.now() + SECOND;
      // Whatever has broken a watch, a new list makes up for what it missed, and reports an outage that lasts.
      version = await this.watch(version).catch(async (error: unknown) => {
        const { status, retryAfter = 0 } = refusalOf(error) ?? {};
        if (status === 403 || status === 405) throw error;
        return sleep(retryAfter, undefined, { signal });
      });
      await sleep(Math.max(pause - Date.now(), 0), undefined, { signal });
    }
  }

  private async list(): Promise<string> {
    const { path, labelSelector } = this.collection;
    const groups: typeof this.groups = new Map();
    let page: Page<T> | undefined;
    do {
      const query = { labelSelector, limit: '500', continue: page?.metadata.continue };
      page = await this.api.call<Page<T>>('GET', path, { query, signal: this.closing.signal });
      for (const object of page.items ?? []) this.put(groups, object, false);
    } while (page.metadata.continue);
    [this.groups, this.isListed] = [groups, true];
    this.tellAll();
    return page.metadata.resourceVersion;
  }

  /** Gives the version to go on from, or undefined if the server has forgotten it (410). */
  private async watch(from: string): Promise<string | undefined> {
    const { path, labelSelector } = this.collection;
    const query = {
      labelSelector,
      watch: 'true',
      resourceVersion: from,
      allowWatchBookmarks: 'true',
      timeoutSeconds: `${WATCH_SECONDS}`,
    };
    const lines = new Lines(LARGEST_OBJECT);
    let version: string | undefined = from;
    for await (const chunk of this.api.stream(
      path,
      { query, signal: this.closing.signal },
      (WATCH_SECONDS + 30) * SECOND,
    )) {
      for (const { bytes } of lines.push(chunk)) {
        const { type, object } = readJson(displayText(bytes), "a change that Kubernetes' API sent") as {
          type: string;
          object: T;
        };
        if (type === 'ERROR') return undefined;
        version = object.metadata.resourceVersion;
        const group = type === 'BOOKMARK' ? undefined : this.put(this.groups, object, type === 'DELETED');
        for (const listener of this.listeners.get(group ?? '') ?? []) listener(object);
      }
    }
    return version;
  }

  private put(groups: typeof this.groups, object: T, isGone: boolean): string | undefined {
    const group = this.collection.groupOf(object);
    if (group === undefined) return undefined;
    const members = groups.get(group) ?? new Map<string, T>();
    if (isGone) members.delete(object.metadata.uid);
    else members.set(object.metadata.uid, this.collection.trim(object));
    if (members.size > 0) groups.set(group, members);
    else groups.delete(group);
    return group;
  }

  private tellAll(): void {
    for (const listeners of this.listeners.values()) for (const listener of listeners) listener();
  }
}
