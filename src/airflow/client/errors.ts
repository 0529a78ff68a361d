import { clip, type ErrorCode, TidegateError } from '../../model/base/errors.js';
import { isRecord } from '../../model/base/json.js';

export interface AirflowFailure {
  /** Missing if no answer came. */
  status?: number;
  /** Airflow's own words. */
  detail?: string;
  /** It may pass by itself. */
  transient?: boolean;
  /** Airflow may have carried out the request all the same. */
  mayHaveActed?: boolean;
  /** How many milliseconds Airflow has asked to be left alone. */
  retryAfter?: number;
}

const CODES: Record<number, ErrorCode> = { 401: 'denied', 403: 'denied', 404: 'not-found', 409: 'conflict' };

export type AirflowError = TidegateError & { airflow: AirflowFailure };

/** No code here says "outage", which is kept for Temporal and the workers. */
export function airflowError(message: string, airflow: AirflowFailure): AirflowError {
  return Object.assign(new TidegateError(CODES[airflow.status ?? 0] ?? 'invalid', message), { airflow });
}

export function airflowFailureOf(error: unknown): AirflowFailure | undefined {
  return error instanceof TidegateError ? (error as Partial<AirflowError>).airflow : undefined;
}

/** For `catch`: gives undefined in place of what Airflow does not have. */
export function ifMissing(error: unknown): undefined {
  if (airflowFailureOf(error)?.status === 404) return undefined;
  throw error;
}

/** The reason in the body of a refusal, on one line. */
export function detailOf(body: unknown): string | undefined {
  if (!isRecord(body)) return undefined;
  const detail = body.detail ?? body.title;
  // The rest of a conflict's detail is the SQL statement.
  const parts = isRecord(detail) ? [detail.reason ?? detail] : [detail ?? []].flat();
  const words = parts.map((part) => {
    if (isRecord(part) && Array.isArray(part.loc)) return `${part.loc.join('.')}: ${part.msg}`;
    return typeof part === 'string' ? part : JSON.stringify(part);
  });
  return clip(words.join('; ').replace(/[\s\p{Cc}]+/gu, ' '), 400).replace(/[. ]+$/, '') || undefined;
}
