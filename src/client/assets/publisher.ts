import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Draft } from '../../model/assets/event.js';
import { isOutage, show, TidegateError } from '../../model/base/errors.js';
import type { LogId } from '../../model/base/ids.js';
import { sizeOf } from '../../model/base/json.js';
import { BUDGET, LIMITS } from '../../model/base/limits.js';
import type { LogRef } from '../../model/dags/spec.js';
import { type Offered, QUERY, SIGNAL, UPDATE } from '../../model/engine/messages.js';
import type { TemporalConnection } from '../../temporal/connection.js';
import { GRPC, grpcCode, isGone } from '../../temporal/errors.js';
import type { CatalogStore } from '../deploy/catalog.js';
import { ensureLog } from '../deploy/lifecycle.js';
import { SignalAllowance } from './allowance.js';

/** An event's seq; null for a repeat of an id; undefined after a small publish, which need not wait for one. */
export type PublishOutcome = number | null | undefined;

interface Job {
  drafts: Draft[];
  bytes: number;
  byUpdate: boolean;
  resolve(outcomes: PublishOutcome[]): void;
  reject(error: unknown): void;
}

/** The most that a call waits for other callers, in milliseconds. */
const LONGEST_LINGER = 20;
/** A small publish is part of a stream if it follows another within this many milliseconds, or within that one's duration. */
const STREAM_GAP = 20;
/** The same, after a call that several callers shared. They come back slowly when a server has many of them to answer. */
const SHARED_STREAM_GAP = 1000;

/** The errors of publishes that failed after their first call. */
const partial = new WeakSet<TidegateError>();

/** Sends checked events to logs, in order. Publishes that come while one is under way travel together. */
export class Publisher {
  private readonly lanes = new Map<LogId, Job[]>();
  private readonly allowances = new Map<LogId, SignalAllowance>();
  private smallCalls = 0;
  private quietAt = 0;

  constructor(
    private readonly temporal: TemporalConnection,
    private readonly store: CatalogStore,
  ) {}

  /**
   * A few KB can go as a signal, which is durable with no worker. More go only as updates, which wait for the log: unread
   * signals pile up in its history, and Temporal terminates a history that grows too large.
   */
  async send(ref: LogRef, drafts: Draft[], wait = false): Promise<PublishOutcome[]> {
    const outcomes: PublishOutcome[] = [];
    for (const { batch, bytes } of batches(drafts)) {
      const byUpdate = wait || batch.length < drafts.length || bytes > LIMITS.signalBytes;
      try {
        outcomes.push(...(await this.enqueue(ref, { drafts: batch, bytes, byUpdate })));
      } catch (error) {
        if (outcomes.length === 0 || !(error instanceof TidegateError)) throw error;
        const message = `${error.message} The first ${outcomes.length} of ${drafts.length} events were published.`;
        const failure = new TidegateError(error.code, message, { cause: error });
        partial.add(failure);
        throw failure;
      }
    }
    return outcomes;
  }

  private enqueue(ref: LogRef, job: Omit<Job, 'resolve' | 'reject'>): Promise<PublishOutcome[]> {
    return new Promise((resolve, reject) => {
      const waiting = this.lanes.get(ref.log);
      if (waiting) waiting.push({ ...job, resolve, reject });
      else void this.work(ref, [{ ...job, resolve, reject }]);
    });
  }

  private async work(ref: LogRef, jobs: Job[]): Promise<void> {
    this.lanes.set(ref.log, jobs);
    // Callers that the last call has just released get to join the next one.
    for (await nextTurn(); jobs.length > 0; await nextTurn()) {
      const taken = this.nextOf(ref.log, jobs);
      const hadRoom = jobs.length === 0;
      const sentAt = performance.now();
      if (taken.length > 1) this.streamsUntil(sentAt + SHARED_STREAM_GAP);
      const failure = await this.deliver(ref, taken);
      if (hadRoom && !failure) await linger(jobs, taken.length + jobs.length, (performance.now() - sentAt) / 2);
      // The queued jobs fail too, or each would wait out the same outage in turn.
      if (failure?.code === 'no-server') for (const job of jobs.splice(0)) job.reject(failure);
      if (failure?.code === 'no-worker') {
        for (const job of jobs.splice(0)) {
          if (job.byUpdate) job.reject(failure);
          else jobs.push(job);
        }
      }
    }
    this.lanes.delete(ref.log);
  }

  /** Takes the first jobs that can share one call. */
  private nextOf(log: LogId, jobs: Job[]): Job[] {
    if (jobs[0]?.byUpdate) return jobs.splice(0, fitting(jobs, BUDGET.updateBytes));
    let allowance = this.allowances.get(log);
    const taken = jobs.splice(0, fitting(jobs, allowance?.signalBytes ?? LIMITS.signalBytes));
    const isCramped = jobs[0]?.byUpdate === false;
    if (isCramped && !allowance) {
      allowance = new SignalAllowance(() => this.temporal.ask(log, QUERY.status));
      this.allowances.set(log, allowance);
    }
    allowance?.spend(
      taken.reduce((sum, job) => sum + job.bytes, 0),
      isCramped,
    );
    return taken;
  }

  private async deliver(ref: LogRef, jobs: Job[]): Promise<TidegateError | undefined> {
    try {
      const outcomes = await this.transmit(
        ref,
        jobs.flatMap((job) => job.drafts),
        jobs[0]?.byUpdate === true,
      );
      for (const job of jobs) job.resolve(outcomes.splice(0, job.drafts.length));
      return undefined;
    } catch (error) {
      const known = error instanceof TidegateError ? error : undefined;
      // One caller's bad event must not fail the others that shared its call.
      if (known?.code === 'invalid' && jobs.length > 1) for (const job of jobs) await this.deliver(ref, [job]);
      else for (const job of jobs) job.reject(error);
      return known;
    }
  }

  private async transmit(ref: LogRef, drafts: Draft[], byUpdate: boolean): Promise<PublishOutcome[]> {
    const attempt = (): Promise<PublishOutcome[]> =>
      byUpdate ? this.temporal.update(ref.log, UPDATE.append, drafts) : this.offer(ref, drafts);
    try {
      return await attempt();
    } catch (error) {
      if (!isGone(error)) throw error;
      await ensureLog(this.temporal, (await this.store.current()).configOf(ref));
      return attempt();
    }
  }

  /**
   * A lone publish is quickest as an update, and a stream of them as signals, which do not wait for the log. The log treats
   * both alike, so a caller cannot tell which of them carried its events.
   */
  private async offer(ref: LogRef, drafts: Draft[]): Promise<PublishOutcome[]> {
    const body = drafts.length === 1 ? drafts[0] : drafts;
    const id = randomBytes(9).toString('base64url');
    const sentAt = performance.now();
    const isLone = this.smallCalls++ === 0 && sentAt >= this.quietAt;
    try {
      const byUpdate = isLone && drafts.every((draft) => draft.id !== undefined);
      const fate = byUpdate ? await this.temporal.quickUpdates.send(ref.log, UPDATE.offer, body, id) : 'unsent';
      if (fate !== 'taken') await this.signal(ref, body, fate === 'unconfirmed' ? { tidegateOffer: id } : undefined);
      return drafts.map(() => undefined);
    } finally {
      this.smallCalls--;
      const now = performance.now();
      this.streamsUntil(now + Math.max(STREAM_GAP, now - sentAt));
    }
  }

  private streamsUntil(time: number): void {
    this.quietAt = Math.max(this.quietAt, time);
  }

  private async signal({ log, uri }: LogRef, body: unknown, mark: Offered | undefined): Promise<void> {
    try {
      await this.temporal.signal(log, SIGNAL.publish, body, undefined, mark);
    } catch (error) {
      if (grpcCode(error) !== GRPC.invalidArgument) throw error;
      const message = `the log of ${show(uri)} holds as many unread signals as Temporal allows, so this one was not published. Start a worker with "tidegate worker FILE", then publish again.`;
      throw new TidegateError('busy', message, { cause: error });
    }
  }
}

/** Whether a failed `send` may have put events in the log, or may yet: it failed part-way, or got no answer. */
export function mayHaveArrived(error: unknown): error is TidegateError {
  if (!(error instanceof TidegateError)) return false;
  return partial.has(error) || (isOutage(error) && grpcCode(error) !== GRPC.invalidArgument);
}

/**
 * Gives several callers a moment to come back. Those behind a network return one by one, and would otherwise split into
 * two groups that take turns, at twice the calls.
 */
async function linger(jobs: Job[], callers: number, longest: number): Promise<void> {
  if (callers === 1) return;
  const until = performance.now() + Math.min(longest, LONGEST_LINGER);
  await nextTurn();
  while (jobs.length < callers && performance.now() < until) await sleep(1);
}

function* batches(drafts: Draft[]): Generator<{ batch: Draft[]; bytes: number }> {
  let batch: Draft[] = [];
  let bytes = 0;
  for (const draft of drafts) {
    const size = sizeOf(draft) + 1;
    if (batch.length === BUDGET.updateEvents || (batch.length > 0 && bytes + size > BUDGET.updateBytes)) {
      yield { batch, bytes };
      [batch, bytes] = [[], 0];
    }
    batch.push(draft);
    bytes += size;
  }
  if (batch.length > 0) yield { batch, bytes };
}

/** How many of the first jobs can share one call. */
function fitting(jobs: Job[], maxBytes: number): number {
  const byUpdate = jobs[0]?.byUpdate;
  let [bytes, events] = [0, 0];
  const over = jobs.findIndex((job) => {
    bytes += job.bytes;
    events += job.drafts.length;
    return job.byUpdate !== byUpdate || bytes > maxBytes || events > BUDGET.updateEvents;
  });
  return over === -1 ? jobs.length : Math.max(over, 1);
}
