import { type IncomingMessage, request as plainRequest } from 'node:http';
import { type RequestOptions, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import { clip, invalid, isOutage, messageOf, TidegateError } from '../../model/base/errors.js';
import { readJson } from '../../model/base/read.js';
import { backoff, MINUTE, SECOND } from '../../model/base/time.js';
import { refusalOf, refused, unreachable } from './errors.js';

const RETRY_FOR = 30 * SECOND;
const ANSWER_TIMEOUT = 40 * SECOND;
/** However many tasks start at once. Streams do not count. */
const MOST_CALLS = 8;

export interface Call {
  query?: Record<string, string | undefined>;
  body?: object;
  signal: AbortSignal;
}

type Credentials = Record<'calls' | 'streams', RequestOptions>;

/**
 * Calls to one API server as one user. The client library supplies the credentials. Its typed calls are not used, since
 * they drop the fields that they do not know, and can be neither aborted nor held back.
 */
export class Api {
  readonly server: string;
  private config: KubeConfig;
  private credentials?: { until: number; ready: Promise<Credentials> };

  /** `load` gives a config that has cached no token. */
  constructor(private readonly load: () => KubeConfig) {
    this.config = load();
    this.server = (this.config.getCurrentCluster()?.server ?? '').replace(/\/+$/, '');
    if (!/^https?:\/\/[^@\s]+$/.test(this.server) || !URL.canParse(this.server))
      throw invalid(`the cluster's server must be a URL such as https://host:6443, with no login in it.`);
  }

  /** Every call is safe to repeat, since each object is created under a name that is known beforehand. */
  async call<Answer>(method: string, path: string, call: Call): Promise<Answer> {
    const until = Date.now() + RETRY_FOR;
    for (let failures = 1; ; failures++) {
      try {
        const body = await this.read(await this.send(method, path, call, 'calls'), call.signal);
        return this.parse(body);
      } catch (error) {
        const { status, retryAfter = 0 } = refusalOf(error) ?? {};
        const wait = Math.max(retryAfter, backoff(failures, 250, 5 * SECOND) * (0.5 + Math.random()));
        const isWorthIt = isOutage(error) || (status === 401 && failures === 1);
        if (!isWorthIt || Date.now() >= until) throw error;
        await sleep(Math.min(wait, MINUTE), undefined, { signal: call.signal });
      }
    }
  }

  /** The chunks of a long answer. It is not retried, and it breaks off after `quietFor` ms with no data. */
  async *stream(path: string, call: Call, quietFor = 0): AsyncGenerator<Buffer> {
    const response = await this.send('GET', path, call, 'streams');
    response.socket?.setKeepAlive(true, 30 * SECOND).setTimeout(quietFor);
    try {
      yield* response;
    } catch (error) {
      call.signal.throwIfAborted();
      throw unreachable(this.server, error);
    }
  }

  private async send(
    method: string,
    path: string,
    { query = {}, body, signal }: Call,
    use: keyof Credentials,
  ): Promise<IncomingMessage> {
    const url = new URL(this.server + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);
    const signedIn = this.signIn();
    const options = (await signedIn)[use];
    const payload = body ? JSON.stringify(body) : '';
    const headers = {
      ...options.headers,
      accept: 'application/json, */*',
      'content-type': 'application/json',
      // Node would send the body of a DELETE with no length.
      'content-length': Buffer.byteLength(payload),
      'user-agent': 'tidegate',
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const sent = (url.protocol === 'http:' ? plainRequest : request)(
        url,
        { ...options, method, headers, signal },
        resolve,
      );
      sent.on('error', reject).on('timeout', () => sent.destroy(new Error('it did not answer in time')));
      sent.end(payload);
    }).catch((error: unknown) => {
      signal.throwIfAborted();
      throw unreachable(this.server, error);
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    if (status === 401 && signedIn === this.credentials?.ready)
      [this.config, this.credentials] = [this.load(), undefined];
    throw refused(this.server, status, await this.read(response, signal), response.headers['retry-after']);
  }

  private read(response: IncomingMessage, signal: AbortSignal): Promise<string> {
    return text(response).catch((error: unknown) => {
      signal.throwIfAborted();
      throw unreachable(this.server, error);
    });
  }

  private parse<Answer>(body: string): Answer {
    try {
      const answer = readJson(body, 'the answer') as Answer & { kind?: unknown };
      if (typeof answer.kind === 'string') return answer;
    } catch {
      // It is reported below.
    }
    if (body === '') throw new TidegateError('no-server', `Kubernetes at ${this.server} gave an empty answer.`);
    throw invalid(`${this.server} does not answer as Kubernetes does. Check the address.`);
  }

  /** Shared for a minute, so that a hundred tasks do not each start the kubeconfig's login program. */
  private signIn(): Promise<Credentials> {
    if (this.credentials && Date.now() < this.credentials.until) return this.credentials.ready;
    const options = async (): Promise<RequestOptions> => {
      const applied: RequestOptions = { timeout: ANSWER_TIMEOUT };
      await this.config.applyToHTTPSOptions(applied);
      return applied;
    };
    const ready = (async (): Promise<Credentials> => {
      const calls = await options();
      Object.assign(calls.agent as object, { keepAlive: true, maxSockets: MOST_CALLS });
      return { calls, streams: await options() };
    })().catch((error: unknown) => {
      this.credentials = undefined;
      const said = clip(messageOf(error).trim(), 500);
      // A login program needs the network too.
      const code = this.config.getCurrentUser()?.exec && !/ENOENT/.test(said) ? 'no-server' : 'invalid';
      throw new TidegateError(code, `the credentials for Kubernetes at ${this.server} cannot be had: ${said}`);
    });
    this.credentials = { until: Date.now() + MINUTE, ready };
    return ready;
  }
}
