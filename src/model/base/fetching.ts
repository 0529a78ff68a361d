import { isRecord } from './json.js';

/** How many milliseconds a server has asked to be left alone. The header gives seconds, or a date. */
export function retryAfterOf(header: string | null | undefined, now: number): number | undefined {
  const text = header ?? '';
  const wait = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - now;
  return Number.isFinite(wait) && wait > 0 ? wait : undefined;
}

/** Why `fetch` failed, such as `ECONNREFUSED`. Its messages are not shown, because they may quote a URL or a header. */
export function fetchFailureOf(error: unknown): string | undefined {
  const code = isRecord(error) && isRecord(error.cause) ? error.cause.code : undefined;
  return typeof code === 'string' && /^[A-Z\d_]+$/.test(code) ? code : undefined;
}

/** Whether a connection's error code means that no secure connection can be made, so that trying again would not help. */
export function isBadCertificate(code: string): boolean {
  return /CERT|^UNABLE_TO_|^EPROTO$|^ERR_(?:TLS|SSL|OSSL)_/.test(code);
}
