import pTimeout from 'p-timeout';
import { z } from 'zod';
import { messageOf } from '../../model/base/errors.js';
import { parse } from '../../model/base/parse.js';
import { SECOND } from '../../model/base/time.js';
import { type AirflowAddress, toAirflowAddress } from './address.js';
import { airflowError, airflowFailureOf } from './errors.js';
import { exchange, retrying } from './exchange.js';
import { type ApiVersion, isBadToken, openSession, refusal, type Session } from './session.js';

type QueryValue = string | number | boolean;

export interface CallOptions {
  /** A list repeats its name. Undefined is left out. */
  query?: Record<string, QueryValue | QueryValue[] | undefined>;
  signal?: AbortSignal;
  /** For how many milliseconds a failure that may pass is tried again. */
  retryFor?: number;
  /** A longer answer is refused before it has been read. */
  mostBytes?: number;
}

export interface SendOptions extends CallOptions {
  /** Whether Airflow may carry it out twice. Otherwise a request that may have arrived is never sent again. */
  repeatable?: boolean;
}

const RETRY_FOR = 30 * SECOND;
/** Airflow's default `maximum_page_limit`. A server may give fewer. */
export const PAGE_SIZE = 100;

/** A path of the API, with each value escaped as one segment. */
export function at(parts: TemplateStringsArray, ...values: QueryValue[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** A client of the REST API of somebody's Airflow. Paths leave out `/api/v2` or `/api/v1`. */
export class Airflow {
  /** Where its web UI is, with no credentials. */
  readonly base: string;
  readonly #address: AirflowAddress;
  #session: Promise<Session> | undefined;

  constructor(address: AirflowAddress) {
    this.base = address.base;
    this.#address = address;
  }

  /** Which API it has, and which version of Airflow it is. */
  async about({ signal, retryFor = RETRY_FOR }: CallOptions = {}): Promise<{ api: ApiVersion; version: string }> {
    const { api, version } = await retrying(() => this.#opened(signal), { retryFor, repeatable: true, signal });
    return { api, version };
  }

  get<T>(path: string, schema: z.ZodType<T>, options: CallOptions = {}): Promise<T> {
    return this.send('GET', path, undefined, schema, { ...options, repeatable: true });
  }

  async send<T>(
    method: string,
    path: string,
    body: unknown,
    schema: z.ZodType<T>,
    options: SendOptions = {},
  ): Promise<T> {
    const { query = {}, signal, retryFor = RETRY_FOR, repeatable = false } = options;
    const pairs = Object.entries(query).flatMap(([name, value = []]) =>
      [value].flat().map((each) => [name, String(each)]),
    );
    const target = pairs.length > 0 ? `${path}?${new URLSearchParams(pairs as [string, string][])}` : path;
    const answer = await retrying(() => this.#signed(method, target, body, options), { retryFor, repeatable, signal });
    try {
      return parse(schema, answer, 'its answer', 'the answer');
    } catch (error) {
      const message = `Airflow at ${this.base} answered ${method} ${path} in a form that Tidegate does not know: ${messageOf(error)}`;
      throw airflowError(message, { status: 200, mayHaveActed: true });
    }
  }

  /**
   * The rows of a list, a page at a time. `key` is the list's name in the answer. Pages are found by their offset, so
   * give an `order_by` in which rows that are added meanwhile come last.
   */
  async *pages<T>(path: string, key: string, row: z.ZodType<T>, options: CallOptions = {}): AsyncGenerator<T[]> {
    const schema = z.object({ [key]: z.array(row), total_entries: z.int().nullish() });
    for (let offset = 0; ; ) {
      const page = await this.get(path, schema, { ...options, query: { limit: PAGE_SIZE, ...options.query, offset } });
      const rows = page[key] as T[];
      if (rows.length === 0) return;
      yield rows;
      offset += rows.length;
      if (offset >= ((page.total_entries as number | null | undefined) ?? Infinity)) return;
    }
  }

  async all<T>(path: string, key: string, row: z.ZodType<T>, options: CallOptions = {}): Promise<T[]> {
    const rows: T[] = [];
    for await (const page of this.pages(path, key, row, options)) rows.push(...page);
    return rows;
  }

  /** Concurrent callers share one sign-in, which none of them can abort for the others. */
  #opened(signal: AbortSignal | undefined): Promise<Session> {
    signal?.throwIfAborted();
    if (!this.#session) {
      this.#session = openSession(this.#address);
      this.#session.catch(() => {
        this.#session = undefined;
      });
    }
    return pTimeout(this.#session, { milliseconds: Infinity, signal });
  }

  async #signed(
    method: string,
    target: string,
    body: unknown,
    { signal, mostBytes }: CallOptions,
    renewed = false,
  ): Promise<unknown> {
    const [opened, opening] = [this.#opened(signal), this.#session];
    const { api, authorization, renewable } = await opened;
    try {
      return await exchange({
        method,
        base: this.base,
        path: `/api/${api}${target}`,
        authorization,
        body,
        signal,
        mostBytes,
      });
    } catch (error) {
      const { status } = airflowFailureOf(error) ?? {};
      if (status !== 401 && status !== 403) throw error;
      if (!renewable || renewed || !isBadToken(error)) throw refusal(error as Error, authorization);
      if (this.#session === opening) this.#session = undefined;
      return this.#signed(method, target, body, { signal, mostBytes }, true);
    }
  }
}

const KEPT_CLIENTS = 100;
const clients = new Map<string, Airflow>();

/** The client for a connection's URL. Callers in one process share it, and so its sign-in. */
export function airflowAt(url: string, what?: string): Airflow {
  const client = clients.get(url) ?? new Airflow(toAirflowAddress(url, what));
  // Tokens that are replaced every hour would otherwise pile up.
  if (clients.size >= KEPT_CLIENTS) clients.clear();
  clients.set(url, client);
  return client;
}
