import { clip, isOutage, messageOf, show, TidegateError } from '../../model/base/errors.js';
import { isBadCertificate, retryAfterOf } from '../../model/base/fetching.js';
import { readJson } from '../../model/base/read.js';

/** What the API server has answered. */
export interface Refusal {
  status: number;
  /** Such as `AlreadyExists`. */
  reason?: string;
  retryAfter?: number;
}

const FORBIDDEN = /User "(.*)" cannot (\w+) resource "(.*?)" in API group "(.*?)" (.*?)(?::|$)/;

export function refusalOf(error: unknown): Refusal | undefined {
  return (error as { refusal?: Refusal } | undefined)?.refusal;
}

export function ifMissing(error: unknown): undefined {
  if (refusalOf(error)?.status === 404) return undefined;
  throw error;
}

/** A token may be renewed, and work that is running must not be given up before that. */
export function mayPass(error: unknown): boolean {
  return isOutage(error) || refusalOf(error)?.status === 401;
}

export function refused(server: string, status: number, body: string, retryAfter?: string): TidegateError {
  const { message, reason } = statusIn(body);
  const said = clip((message ?? `HTTP ${status}`).replace(/\s+/g, ' ').replace(/\.$/, ''), 700);
  const refusal: Refusal = { status, reason, retryAfter: retryAfterOf(retryAfter, Date.now()) };
  const error = (code: TidegateError['code'], text: string): TidegateError =>
    Object.defineProperty(new TidegateError(code, text), 'refusal', { value: refusal });
  const [, user, verb, resource, group, place] = FORBIDDEN.exec(said) ?? [];
  if (status === 401)
    return error(
      'denied',
      `Kubernetes at ${server} does not accept the worker's credentials. Its token may have expired: renew it.`,
    );
  if (status === 403 && verb) {
    const what = `${verb} ${resource}${group ? `.${group}` : ''}`;
    return error(
      'denied',
      `Kubernetes does not let ${JSON.stringify(user)} ${what} ${place}. Add the verb ${show(verb)} on ${show(resource)} to its role.`,
    );
  }
  if (status === 429 || reason === 'Conflict') return error('busy', `Kubernetes at ${server} is busy: ${said}.`);
  if (status >= 500 || status === 408) return error('no-server', `Kubernetes at ${server} has failed: ${said}.`);
  if (message === undefined)
    return error('invalid', `${server} answered HTTP ${status}, and not as Kubernetes does. Check the address.`);
  return error('invalid', `Kubernetes refused: ${said}.`);
}

function statusIn(body: string): { message?: string; reason?: string } {
  try {
    const { kind, message, reason } = readJson(body, 'the answer') as Record<string, string | undefined>;
    return kind === 'Status' ? { message: String(message ?? reason), reason } : {};
  } catch {
    return {};
  }
}

export function unreachable(server: string, error: unknown): TidegateError {
  const { code = '' } = error as NodeJS.ErrnoException;
  const said = messageOf(error).split('\n')[0] || code;
  if (isBadCertificate(code))
    return new TidegateError(
      'invalid',
      `the connection to Kubernetes at ${server} is not trusted: ${said}. Check its address and its certificate authority.`,
    );
  return new TidegateError('no-server', `Kubernetes at ${server} cannot be reached: ${said}.`);
}
