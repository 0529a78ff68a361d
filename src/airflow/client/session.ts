import { isRecord } from '../../model/base/json.js';
import type { AirflowAddress } from './address.js';
import { airflowError, airflowFailureOf } from './errors.js';
import { exchange } from './exchange.js';

/** `v2` is Airflow 3's API, and `v1` is Airflow 2's. */
export type ApiVersion = 'v1' | 'v2';

export interface Session {
  api: ApiVersion;
  /** Airflow's own version, such as 3.1.8. */
  version: string;
  authorization?: string;
  /** Signing in again gives a new token. */
  renewable?: true;
}

/** Finds out which API the server has, and signs in if that takes a request. */
export async function openSession({ base, credentials }: AirflowAddress): Promise<Session> {
  if (!credentials) return versionOf(base);
  if ('token' in credentials) {
    if (!/^[!-~]+$/.test(credentials.token))
      throw airflowError(`the token for Airflow at ${base} must be one word of ASCII text.`, {});
    const authorization = `Bearer ${credentials.token}`;
    return { ...(await versionOf(base, authorization)), authorization };
  }
  const basic = `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
  const found = await versionOf(base);
  if (found.api === 'v1') return { ...found, authorization: basic };
  const answer = await exchange({ method: 'POST', base, path: '/auth/token', body: credentials }).catch((error) => {
    const failure = airflowFailureOf(error);
    // Whatever was to follow the sign-in has not been sent.
    if (failure?.transient) throw airflowError(error.message, { ...failure, mayHaveActed: false });
    const remedy = [400, 401, 403].includes(failure?.status ?? 0)
      ? 'Check the user name and the password.'
      : 'Its auth manager may take no password, so give a token instead.';
    const message = `Airflow at ${base} refused the login of ${JSON.stringify(credentials.username)} (status ${failure?.status}). ${remedy}`;
    throw airflowError(message, { status: 401 });
  });
  if (!isRecord(answer) || typeof answer.access_token !== 'string')
    throw airflowError(`Airflow at ${base} gave no token for the login. Give a token instead.`, { status: 401 });
  return { ...found, authorization: `Bearer ${answer.access_token}`, renewable: true };
}

/** Neither API asks for credentials here, but a proxy in front of it may want the token. */
async function versionOf(base: string, authorization?: string): Promise<Session> {
  for (const api of ['v2', 'v1'] as const) {
    const answer = await exchange({ method: 'GET', base, path: `/api/${api}/version`, authorization }).catch(
      (error) => {
        const failure = airflowFailureOf(error);
        if (failure?.status === 404) return undefined;
        if (failure?.status === 401 || failure?.status === 403) throw refusal(error, authorization);
        throw failure ? airflowError(error.message, { ...failure, mayHaveActed: false }) : error;
      },
    );
    if (isRecord(answer) && typeof answer.version === 'string') return { api, version: answer.version };
  }
  throw airflowError(`${base} has neither /api/v2 nor /api/v1. Give the address at which Airflow's web UI begins.`, {});
}

/** Adds the remedy to a 401 or a 403. */
export function refusal(error: Error, authorization: string | undefined): Error {
  const failure = airflowFailureOf(error) ?? {};
  return airflowError(`${error.message} ${remedyFor(authorization, isBadToken(error))}`, failure);
}

/** Airflow 3 answers an expired token with 401, and one that another key has signed with 403. */
export function isBadToken(error: unknown): boolean {
  const { status, detail = '' } = airflowFailureOf(error) ?? {};
  return status === 401 || (status === 403 && /token/i.test(detail));
}

function remedyFor(authorization: string | undefined, badToken: boolean): string {
  if (!authorization) return 'Give a login or a token.';
  if (authorization.startsWith('Basic')) {
    return 'Check the user name, the password and the role, and that [api] auth_backends includes airflow.api.auth.backend.basic_auth.';
  }
  return badToken
    ? 'The token has expired or is not valid. Give a new one, or a login, which Tidegate renews by itself.'
    : 'Give the user a role that allows this request in Airflow.';
}
