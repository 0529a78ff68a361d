import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import {
  Client,
  Connection,
  type ConnectionLike,
  type WorkflowExecutionDescription,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { isOutage, messageOf, show, TidegateError } from '../model/base/errors.js';
import { CATALOG_ID, ENGINE_QUEUE, projectQueue } from '../model/base/ids.js';
import { backoff, SECOND } from '../model/base/time.js';
import { type Offered, QUERY } from '../model/engine/messages.js';
import { codecsOf } from './compression.js';
import {
  GRPC,
  grpcCode,
  isGone,
  isNotReady,
  isPassing,
  isThrottled,
  lacksPoller,
  noNamespace,
  noServer,
  noWorker,
  refusalCode,
  translate,
} from './errors.js';
import { messageId } from './idempotency.js';
import { QuickUpdates } from './quick-updates.js';
import type { Settings } from './settings.js';
import { aboutToWrite } from './writes.js';

/** How long an answer may take before the client looks whether any worker is there to give it. */
const POLLER_CHECK_DELAY = 1.5 * SECOND;
/** A poller stays listed for minutes after it has gone, but a live one polls again every minute. */
const POLLER_AGE = 75 * SECOND;
/** A look for pollers counts against Temporal's few visibility calls, so one that has found some serves this long. */
const POLLERS_FRESH_FOR = 5 * SECOND;
/** A try that has less time than this before the deadline may go unanswered although nothing is wrong. */
const LAST_MOMENTS = 2 * SECOND;

const CHANNEL = {
  // A page of a history can pass gRPC's default of 4 MB.
  'grpc.max_receive_message_length': 128 * 1024 * 1024,
  // By default, the end of a long outage goes unnoticed for up to two minutes.
  'grpc.max_reconnect_backoff_ms': 3 * SECOND,
};

export interface Poller {
  identity: string;
  /** When it last asked for work. */
  at: number;
  isLive: boolean;
  buildId: string;
}

export interface AskOptions {
  runId?: string;
  /** Also ask a workflow that has closed. */
  closed?: boolean;
  /** The task queue whose workers answer. */
  queue?: string;
  timeout?: number;
}

/** Answers a query about a closed run without Temporal's help. Undefined if the run never completed a workflow task. */
export type AskByReplay = (
  execution: { workflowId: string; runId: string },
  query: string,
  body: unknown,
) => Promise<{ value: unknown } | undefined>;

/** A connection to Temporal on which every call has a deadline, is retried while that helps, and fails clearly. */
export class TemporalConnection {
  readonly client: Client;
  readonly quickUpdates: QuickUpdates;
  /** Only a worker has the workflows' code, and so can set this. */
  askByReplay?: AskByReplay;
  private readonly openOnly: Client;
  private heardFromWorker = 0;
  private readonly pollers = new Map<string, { found: Promise<boolean>; staleAt: number }>();

  constructor(
    readonly connection: ConnectionLike,
    readonly settings: Settings,
  ) {
    const options = { connection, namespace: settings.namespace, dataConverter: { payloadCodecs: codecsOf(settings) } };
    this.client = new Client(options);
    this.quickUpdates = new QuickUpdates(this.client);
    this.openOnly = new Client({ ...options, workflow: { queryRejectCondition: 'NOT_OPEN' } });
  }

  /** Connects on first use. */
  static lazy(settings: Settings): TemporalConnection {
    try {
      // Without the SDK's own retries, a refused connection is reported at once. `call` does the retrying.
      return new TemporalConnection(
        Connection.lazy({ ...settings.connection, interceptors: [], channelArgs: CHANNEL }),
        settings,
      );
    } catch (error) {
      throw noServer(settings, error);
    }
  }

  /** Connects, and checks that the server and the namespace are there. */
  static async open(settings: Settings): Promise<TemporalConnection> {
    const temporal = TemporalConnection.lazy(settings);
    await temporal.ping(settings.timeout).catch(async (error: unknown) => {
      await temporal.connection.close();
      throw error;
    });
    return temporal;
  }

  /** One try, with no retry. */
  async ping(timeout: number): Promise<void> {
    const { connection, settings } = this;
    try {
      await connection.withDeadline(Date.now() + timeout, () =>
        connection.workflowService.describeNamespace({ namespace: settings.namespace }),
      );
    } catch (error) {
      throw grpcCode(error) === GRPC.notFound ? noNamespace(settings, 'invalid') : translate(error, settings);
    }
  }

  async call<T>(work: () => Promise<T>, timeout: number = this.settings.timeout, stop?: AbortSignal): Promise<T> {
    const deadline = Date.now() + timeout;
    // The deadline may cut the last try short, and then the failure before it says what is wrong.
    let telling: unknown;
    for (let failures = 1; ; failures++) {
      try {
        return await this.connection.withDeadline(deadline, work);
      } catch (error) {
        const wait =
          (isThrottled(error) ? backoff(failures, 100, SECOND) : backoff(failures, 10, 200)) * (0.5 + Math.random());
        const code = grpcCode(error);
        // Temporal ends a slow call after 30 s, whatever time the caller has left. An inner call has had its own tries.
        const mayPass = isPassing(error) || (code === GRPC.deadlineExceeded && !(error instanceof TidegateError));
        const isCut = code === GRPC.deadlineExceeded || code === GRPC.cancelled;
        if (!isCut) telling = isThrottled(error) || Date.now() >= deadline - LAST_MOMENTS ? error : undefined;
        if (stop?.aborted || !mayPass || Date.now() + wait >= deadline)
          throw translate(telling ?? error, this.settings);
        await delay(wait);
      }
    }
  }

  /** Durable once it returns, with or without a worker. The SDK's own method would give each try a new id. */
  async signal(workflowId: string, signalName: string, body: unknown, timeout?: number, mark?: Offered): Promise<void> {
    await aboutToWrite();
    const { namespace, identity } = this.client.options;
    let payloads = (mark ? [body, mark] : [body]).map((part) => defaultPayloadConverter.toPayload(part));
    for (const codec of codecsOf(this.settings)) payloads = await codec.encode(payloads);
    const requestId = messageId(workflowId, signalName, body);
    const request = {
      namespace,
      identity,
      workflowExecution: { workflowId },
      signalName,
      input: { payloads },
      requestId,
    };
    await this.call(() => this.client.workflowService.signalWorkflowExecution(request), timeout);
  }

  /** Undefined if there is no such workflow. It needs no worker. */
  describe(workflowId: string, runId?: string): Promise<WorkflowExecutionDescription | undefined> {
    return unlessGone(this.call(() => this.client.workflow.getHandle(workflowId, runId).describe()));
  }

  ask<T>(workflowId: string, query: string, body?: unknown, options: AskOptions = {}): Promise<T> {
    const { runId, closed, queue = ENGINE_QUEUE, timeout = this.settings.timeout } = options;
    const handle = (closed ? this.client : this.openOnly).workflow.getHandle(workflowId, runId);
    const lastTryAt = Date.now() + timeout - LAST_MOMENTS;
    const send = (): Promise<T> =>
      handle.query<T, [unknown]>(query, body).catch(async (error: unknown) => {
        const replayed = closed && isNotReady(error) && (await this.askIfClosed(workflowId, runId, query, body));
        if (replayed) return replayed.value as T;
        // Temporal says this of a dead worker just before the deadline. It can say it at once of a live one that has long been
        // idle, if other queries have just taken all its polls, and then the query is tried again.
        throw lacksPoller(error) && Date.now() >= lastTryAt
          ? this.noWorkerOn(queue, new Error(messageOf(error)))
          : error;
      });
    return this.withWorker(queue, timeout, send);
  }

  /** A run that was not ready for queries when it closed never will be. */
  private async askIfClosed(
    workflowId: string,
    runId: string | undefined,
    query: string,
    body: unknown,
  ): ReturnType<AskByReplay> {
    const info = this.askByReplay && (await this.describe(workflowId, runId));
    if (!info || isOpenStatus(info.status.name)) return undefined;
    return this.askByReplay?.({ workflowId, runId: info.runId }, query, body);
  }

  async update<T>(workflowId: string, name: string, body: unknown, queue: string = ENGINE_QUEUE): Promise<T> {
    // An update that is given up on can still take effect when a worker comes, so first make sure that one is there.
    // The catalog is asked, because it is idle: a busy workflow lets only one query wait.
    if (queue !== ENGINE_QUEUE) await this.ask(workflowId, QUERY.why, null, { queue });
    else if (Date.now() - this.heardFromWorker > 2 * SECOND)
      await unlessGone(this.ask(CATALOG_ID, QUERY.status, null, { closed: true }));
    await aboutToWrite();
    const handle = this.client.workflow.getHandle(workflowId);
    // Any try that broke off may have taken effect, so all have one id. Temporal forgets an update that was turned away
    // as busy. It remembers one that a closing workflow left unfinished, and only that needs a new id.
    let updateId = messageId(workflowId, name, body);
    const send = (): Promise<T> =>
      handle.executeUpdate<T, [unknown]>(name, { args: [body], updateId }).catch((error: unknown) => {
        if (error instanceof WorkflowUpdateFailedError && refusalCode(error) !== 'busy') updateId = randomUUID();
        throw error;
      });
    // A reset ends a waiting update as if its workflow were gone, although a successor is there to take it.
    const execute = (): Promise<T> =>
      send().catch((error: unknown) => (isGone(error) ? send() : Promise.reject(error)));
    return this.withWorker(queue, 3 * this.settings.timeout, execute);
  }

  /** With no worker, Temporal lets a query or an update hang. This gives up as soon as that is plain. */
  private async withWorker<T>(queue: string, timeout: number, work: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + timeout;
    const abort = new AbortController();
    // Each retry adds a listener.
    setMaxListeners(0, abort.signal);
    const watch = setTimeout(async () => {
      if (!(await this.hasPollers(queue).catch(() => true))) abort.abort();
    }, POLLER_CHECK_DELAY);
    try {
      const result = await this.call(() => this.connection.withAbortSignal(abort.signal, work), timeout, abort.signal);
      if (queue === ENGINE_QUEUE) {
        this.heardFromWorker = Date.now();
        this.quickUpdates.heard();
      }
      return result;
    } catch (error) {
      const code = grpcCode(error);
      // At the deadline, Temporal's own cancellation of the call may arrive first.
      const isServerTimeout = code === GRPC.cancelled && Date.now() >= deadline - POLLER_CHECK_DELAY;
      const unanswered = abort.signal.aborted || code === GRPC.deadlineExceeded || isServerTimeout;
      if (unanswered) throw this.noWorkerOn(queue, error);
      if (
        error instanceof TidegateError &&
        error.code === 'busy' &&
        !(await this.hasPollers(queue).catch(() => true))
      ) {
        throw this.noWorkerOn(queue, error);
      }
      throw error;
    } finally {
      clearTimeout(watch);
    }
  }

  /** The logs and DAGs may be served while a project is not, so the error says which is meant. */
  private noWorkerOn(queue: string, cause: unknown): TidegateError {
    const prefix = projectQueue('');
    if (!queue.startsWith(prefix)) return noWorker(this.settings, cause);
    const { namespace, connection } = this.settings;
    const place = `in the namespace ${show(namespace)} at ${connection.address}`;
    const message = `no worker is running for the project ${show(queue.slice(prefix.length))}, or none answers, ${place}. Only such a worker can run or read the project's runs. Start one with "tidegate worker FILE".`;
    return new TidegateError('no-worker', message, { cause });
  }

  hasPollers(queue: string, type: 'workflow' | 'activity' = 'workflow'): Promise<boolean> {
    const key = `${type} ${queue}`;
    const known = this.pollers.get(key);
    if (known && Date.now() < known.staleAt) return known.found;
    const look = { found: this.findPollers(queue, type), staleAt: Number.POSITIVE_INFINITY };
    this.pollers.set(key, look);
    const keep = (found: boolean): void => {
      look.staleAt = found ? Date.now() + POLLERS_FRESH_FOR : 0;
    };
    look.found.then(keep, () => keep(false));
    return look.found;
  }

  private async findPollers(queue: string, type: 'workflow' | 'activity'): Promise<boolean> {
    return (await this.pollersOf(queue, type)).some(({ isLive }) => isLive);
  }

  /** The workers that have asked a task queue for work in the last few minutes. */
  async pollersOf(queue: string, type: 'workflow' | 'activity'): Promise<Poller[]> {
    const taskQueueType = type === 'workflow' ? 1 : 2;
    const request = { namespace: this.settings.namespace, taskQueue: { name: queue }, taskQueueType };
    const { pollers } = await this.call(() => this.client.workflowService.describeTaskQueue(request));
    return pollers.map(({ identity, lastAccessTime, deploymentOptions, workerVersionCapabilities }) => {
      const at = Number(lastAccessTime?.seconds ?? 0) * SECOND;
      const buildId = deploymentOptions?.buildId || workerVersionCapabilities?.buildId || '';
      return { identity: identity ?? '', at, isLive: Date.now() - at < POLLER_AGE, buildId };
    });
  }
}

/** The result, or undefined if the workflow does not exist or has closed. */
export async function unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

/** Tries `work` again through any outage of the server or the workers, until `signal` aborts. */
export async function throughOutages<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!isOutage(error)) throw error;
      await delay(SECOND, undefined, { signal });
    }
  }
}

/** A workflow that has just continued as new goes on, although Temporal may still describe its last generation. */
export function isOpenStatus(status: string | undefined): boolean {
  return status === 'RUNNING' || status === 'CONTINUED_AS_NEW';
}
