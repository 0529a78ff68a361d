import { unescape as unquote } from 'node:querystring';
import { invalid } from '../../model/base/errors.js';

type Credentials = { token: string } | { username: string; password: string };

export interface AirflowAddress {
  /** Where Airflow's web UI is, with no credentials and no slash at the end. */
  base: string;
  credentials?: Credentials;
}

/** What people copy along with the address: the API's own prefix, or the UI's first page. */
const PAST_THE_BASE = /(?:\/api\/v[12]|\/home)?\/*$/;

/** `https://user:password@host` is a login. `https://:token@host` and `https://token@host` are a token. */
export function toAirflowAddress(text: string, what = "Airflow's address"): AirflowAddress {
  const url = /^\s*https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  // The value is not shown, since a password in a URL that cannot be read cannot be left out either. A password such as
  // 12/x gives a URL that can be read, with the user as its host and the rest of the password in its path.
  if (!url || (url.pathname + url.search + url.hash).includes('@')) {
    throw invalid(
      `${what} must be a URL that starts with https:// or http://. If its password has /, ? or #, write them as %2F, %3F and %23.`,
    );
  }
  const [username, password] = [unquote(url.username), unquote(url.password)];
  const base = url.origin + url.pathname.replace(PAST_THE_BASE, '');
  if (username && password) return { base, credentials: { username, password } };
  return username || password ? { base, credentials: { token: username || password } } : { base };
}
