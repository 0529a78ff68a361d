import { invalid } from '../../model/base/errors.js';
import { fetchFailureOf, retryAfterOf } from '../../model/base/fetching.js';
import { isRecord } from '../../model/base/json.js';
import type { Connection, SecretReader } from '../secrets.js';

// Errors are stored in Temporal's history. So none here shows a URL or a header's value, and none has a cause:
// fetch and URL both quote their input.

export const CONNECTION_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_ .-]{0,99}$/u;

/** Checks what can be checked without the secret, and returns the function that finds the URL on the worker. */
export function toLocator(target: unknown): (connection: SecretReader['connection']) => Promise<URL> {
  // CI systems give an unset secret as an empty string.
  if (target === undefined || target === '') {
    return async () => {
      throw invalid("the target is not set on this worker. Set its environment variable, or give a connection's name.");
    };
  }
  if (typeof target === 'string' && CONNECTION_NAME.test(target))
    return async (connection) => urlOf(target, await connection(target));
  const url = toUrl(target);
  if (!url) throw invalid(`the target must be an http(s) URL or a connection's name, such as "alerts".`);
  return async () => new URL(url);
}

function urlOf(name: string, { type, url, password = '' }: Connection): URL {
  // Airflow's Slack connections keep the webhook's URL, or only its token, in the password.
  const slack = type === 'slackwebhook' && password !== '';
  const found = toUrl(slack ? (toUrl(password) ?? `https://hooks.slack.com/services/${password}`) : url);
  if (!found) throw invalid(`the connection "${name}" must be a URL that starts with https:// or http://.`);
  return found;
}

function toUrl(value: unknown): URL | null {
  const text = value instanceof URL ? value.href : value;
  return typeof text === 'string' && /^\s*https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : null;
}

export type HeaderValues = Record<string, string | undefined>;

export function checkHeaders(headers: unknown): HeaderValues {
  if (!isRecord(headers) || Symbol.iterator in headers) throw invalid('headers must be a plain object of strings.');
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw invalid(`a header's name must be one word, such as "X-Api-Key".`);
    if (value !== undefined && (typeof value !== 'string' || /[^\t -~]/.test(value.trim()))) {
      throw invalid(`the header "${name}" must be one line of ASCII text.`);
    }
  }
  return { ...headers } as HeaderValues;
}

/** A message that did not arrive, and may at another time. */
export class DeliveryError extends Error {
  override readonly name = 'DeliveryError';

  constructor(
    message: string,
    /** How many milliseconds the receiver has asked to be left alone. */
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}

/** It goes by the name, because a definitions file may use another copy of the package. */
export function asDeliveryError(error: unknown): DeliveryError | undefined {
  return error instanceof Error && error.name === 'DeliveryError' ? (error as DeliveryError) : undefined;
}

interface Post {
  body: unknown;
  headers: HeaderValues;
  timeout: number;
  signal: AbortSignal;
}

export async function postJson(url: URL, { body, headers, timeout, signal }: Post): Promise<void> {
  const sent = new Headers({ 'content-type': 'application/json' });
  const bare = new URL(url);
  if (url.username || url.password) {
    sent.set('authorization', `Basic ${unescapeBuffer(`${url.username}:${url.password}`).toString('base64')}`);
    bare.username = '';
    bare.password = '';
  }
  for (const [name, value] of Object.entries(headers)) {
    if (value === undefined) throw invalid(`the header "${name}" is not set on this worker. Set its variable.`);
    sent.set(name, value.trim());
  }
  const timer = AbortSignal.timeout(timeout);
  let response: Response;
  try {
    response = await fetch(bare, {
      method: 'POST',
      headers: sent,
      body: JSON.stringify(body),
      redirect: 'manual',
      signal: AbortSignal.any([signal, timer]),
    });
    response.body?.cancel().catch(() => {});
  } catch (error) {
    if (signal.aborted) throw new Error('the request was cancelled.');
    if (timer.aborted) throw new Error(`no answer came within ${timeout} ms.`);
    const cause = fetchFailureOf(error);
    throw new Error(`the request failed${cause ? ` (${cause})` : ''}.`);
  }
  const { status } = response;
  if (status >= 200 && status < 300) return;
  const remedy = status >= 300 && status < 400 ? ' Redirects are not followed: give the final URL.' : '';
  throw new DeliveryError(
    `the server answered with status ${status}.${remedy}`,
    retryAfterOf(response.headers.get('retry-after'), Date.now()),
  );
}

/** Unlike `decodeURIComponent`, accepts a lone `%`. */
function unescapeBuffer(ascii: string): Buffer {
  const bytes = ascii.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return Buffer.from(bytes, 'latin1');
}
