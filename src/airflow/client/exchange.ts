import { setTimeout as sleep } from 'node:timers/promises';
import { fetchFailureOf, isBadCertificate, retryAfterOf } from '../../model/base/fetching.js';
import { formatBytes } from '../../model/base/limits.js';
import { displayText, readJson } from '../../model/base/read.js';
import { backoff, formatDuration, MINUTE, SECOND } from '../../model/base/time.js';
import { airflowError, airflowFailureOf, detailOf } from './errors.js';

export interface Exchange {
  method: string;
  base: string;
  /** From the base, with its query. */
  path: string;
  authorization?: string;
  body?: unknown;
  signal?: AbortSignal;
  mostBytes?: number;
}

const ANSWER_TIMEOUT = MINUTE;
const [FIRST_WAIT, LONGEST_WAIT] = [SECOND / 4, 10 * SECOND];
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];
/** The request cannot have left this machine. */
const NOT_SENT = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;

/** One request, and the JSON of its answer. */
export async function exchange({
  method,
  base,
  path,
  authorization,
  body,
  signal,
  mostBytes,
}: Exchange): Promise<unknown> {
  const timer = AbortSignal.timeout(ANSWER_TIMEOUT);
  let response: Response;
  let text: string | undefined;
  try {
    response = await fetch(base + path, {
      method,
      headers: {
        accept: 'application/json',
        ...(authorization && { authorization }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
      },
      body: JSON.stringify(body),
      // A redirect could take the credentials elsewhere, or turn a POST into a GET.
      redirect: 'manual',
      signal: signal ? AbortSignal.any([signal, timer]) : timer,
    });
    text = await (mostBytes === undefined ? response.text() : textUpTo(response, mostBytes));
  } catch (error) {
    signal?.throwIfAborted();
    throw unreached(base, timer.aborted ? `no answer in ${formatDuration(ANSWER_TIMEOUT)}` : fetchFailureOf(error));
  }
  const { status, ok, headers } = response;
  const request = `${method} ${path.split('?')[0]}`;
  if (text === undefined)
    throw airflowError(`Airflow's answer to ${request} is over the limit of ${formatBytes(mostBytes ?? 0)}.`, {
      status,
    });
  const json = jsonIn(text);
  if (ok && (json !== undefined || status === 204)) return json;
  // A proxy that is restarting may answer so, but so does a wrong address.
  if (ok) {
    const message = `${base} answered ${request} with ${text ? 'something other than JSON' : 'an empty body'}. Check that this is the address of Airflow, and not of a sign-in page.`;
    throw airflowError(message, { status, transient: text === '', mayHaveActed: true });
  }
  if (status < 400)
    throw airflowError(`${base} answered ${request} with a redirect (${status}). Give Airflow's final URL.`, {
      status,
    });
  const detail = detailOf(json);
  throw airflowError(`Airflow at ${base} answered ${request} with status ${status}${detail ? `: ${detail}` : ''}.`, {
    status,
    detail,
    transient: PASSING_STATUSES.includes(status),
    mayHaveActed: status >= 500,
    retryAfter: retryAfterOf(headers.get('retry-after'), Date.now()),
  });
}

/** Undefined if it is longer. */
async function textUpTo({ body }: Response, mostBytes: number): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > mostBytes) return undefined;
    chunks.push(chunk);
  }
  return displayText(Buffer.concat(chunks));
}

function jsonIn(text: string): unknown {
  try {
    return readJson(text, 'the answer');
  } catch {
    return undefined;
  }
}

function unreached(base: string, cause = 'the request failed'): Error {
  if (isBadCertificate(cause)) {
    const remedy = 'Check https:// against http://, or name the file of your own authority in NODE_EXTRA_CA_CERTS.';
    return airflowError(`no secure connection to Airflow at ${base} could be made (${cause}). ${remedy}`, {});
  }
  return airflowError(`Airflow at ${base} cannot be reached (${cause}). Check the address, and that it is running.`, {
    transient: true,
    mayHaveActed: !NOT_SENT.test(cause),
  });
}

export interface Retrying {
  /** For how many milliseconds a failure that may pass is tried again. */
  retryFor: number;
  /** Whether it is harmless for Airflow to carry out the request twice. */
  repeatable: boolean;
  signal?: AbortSignal;
}

export async function retrying<T>(request: () => Promise<T>, { retryFor, repeatable, signal }: Retrying): Promise<T> {
  const deadline = Date.now() + retryFor;
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      const { transient, mayHaveActed, retryAfter = 0 } = airflowFailureOf(error) ?? {};
      const wait = Math.max(retryAfter, backoff(failures, FIRST_WAIT, LONGEST_WAIT) * (0.5 + Math.random() / 2));
      if (!transient || (mayHaveActed && !repeatable) || Date.now() + wait > deadline) throw error;
      await sleep(wait, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}
