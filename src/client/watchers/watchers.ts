import pMap from 'p-map';
import { sizeOfRanges } from '../../core/base/ranges.js';
import { listOf } from '../../core/base/words.js';
import type { CatalogIndex } from '../../core/catalog/catalog-index.js';
import { invalid, show, suggest, TidegateError } from '../../model/base/errors.js';
import { watcherId } from '../../model/base/ids.js';
import { isRecord } from '../../model/base/json.js';
import { wholeNumber } from '../../model/base/parse.js';
import { DAY, iso, isoOrNull } from '../../model/base/time.js';
import { UPDATE } from '../../model/engine/messages.js';
import { unpackTroubles } from '../../model/watchers/troubles.js';
import type { ReplayReport, WatcherDescription } from '../../model/watchers/views.js';
import type { Pulse, WatcherRef, WatcherSpec } from '../../model/watchers/watcher.js';
import type { TemporalConnection } from '../../temporal/connection.js';
import { isGone } from '../../temporal/errors.js';
import { decode } from '../../temporal/history.js';
import type { CatalogStore } from '../deploy/catalog.js';
import { DeadLetters } from './dead-letters.js';

const STARTED = 2;
const GAPS_SHOWN_FOR = 7 * DAY;
const REPLAYED_AT_ONCE = 100;

type Deployed = WatcherSpec & WatcherRef;

export function deployedIn({ catalog }: CatalogIndex): Deployed[] {
  return catalog.projects.flatMap(({ name: project, watchers = [] }) => watchers.map((spec) => ({ ...spec, project })));
}

/** A name will do unless several projects have it. */
export function findWatcher(store: CatalogStore, watcher: string | WatcherRef): Promise<WatcherRef> {
  const { name, project } = typeof watcher === 'string' ? { name: watcher, project: undefined } : watcher;
  return store.using((index) => {
    const all = deployedIn(index);
    const found = all.filter((each) => each.name === name && (project ?? each.project) === each.project);
    if (found.length > 1) {
      const projects = listOf(found.map((each) => show(each.project)));
      throw invalid(`the projects ${projects} each have a watcher ${show(name)}. Say which (--project NAME).`);
    }
    if (found[0]) return { name, project: found[0].project };
    const remedy =
      suggest(
        String(name),
        all.map((each) => each.name),
      ) || ' "tidegate status" lists the watchers.';
    throw new TidegateError('not-found', `unknown watcher ${show(name)}.${remedy}`);
  });
}

export function listWatchers(
  temporal: TemporalConnection,
  store: CatalogStore,
  index: CatalogIndex,
): Promise<WatcherDescription[]> {
  const describe = async (watcher: Deployed): Promise<WatcherDescription> => {
    const [status, { ranges }] = await Promise.all([
      statusOf(temporal, index, watcher),
      new DeadLetters(temporal, store, watcher).left(),
    ]);
    const assets = watcher.logs.map((log) => index.logs.get(log)?.uri ?? log);
    return { project: watcher.project, name: watcher.name, assets, ...status, deadLetters: sizeOfRanges(ranges) };
  };
  return pMap(deployedIn(index), describe, { concurrency: 8 });
}

/** It is read from the heartbeat of the watcher's activity, which costs its owner nothing and writes no history. */
export async function statusOf(
  temporal: TemporalConnection,
  index: CatalogIndex,
  watcher: Deployed,
): Promise<Omit<WatcherDescription, keyof WatcherRef | 'assets' | 'deadLetters'>> {
  const info = await temporal.describe(watcherId('watcher', watcher));
  const activity = info?.raw.pendingActivities?.find(({ activityType }) => activityType?.name === 'watch');
  const beat = await decode(temporal, activity?.heartbeatDetails?.payloads);
  const pulse = (isRecord(beat) ? beat : {}) as Partial<Pulse>;
  const counts = {
    lastMessage: pulse.last ? { id: pulse.last.id, at: iso(pulse.last.at) } : null,
    lag: pulse.lag ?? null,
    messages: pulse.messages ?? 0,
    passedOver: pulse.passedOver ?? 0,
    gaps: pulse.gaps?.latest.filter(({ at }) => Date.parse(at) > Date.now() - GAPS_SHOWN_FOR) ?? [],
    lost: pulse.gaps?.lost ?? 0,
  };
  if (info?.status.name !== 'RUNNING') {
    const error = 'its workflow has been stopped. Deploy its project again to restore it.';
    return { state: 'stopped', since: info?.closeTime?.toISOString() ?? null, error, worker: null, ...counts };
  }
  if (activity?.state !== STARTED) {
    const failure = activity?.lastFailure;
    // With a codec, the failure's message is in a payload.
    const told = failure?.encodedAttributes ? await decode(temporal, [failure.encodedAttributes]) : failure;
    const flag = watcher.queue === undefined ? '' : ` --queue ${watcher.queue}`;
    const error =
      failure?.applicationFailureInfo?.type === 'NoCode' && isRecord(told) && told.message
        ? String(told.message)
        : `no worker has taken it. Start one with "tidegate worker FILE${flag}".`;
    return { state: 'unowned', since: null, error, worker: null, ...counts };
  }
  const { state = 'connecting', since, error = null } = pulse;
  const problems = unpackTroubles(pulse.troubles ?? [], watcher.logs).map(({ log, ...problem }) => ({
    asset: index.logs.get(log)?.uri ?? log,
    ...problem,
  }));
  const worker = activity.lastWorkerIdentity || null;
  return { state, since: isoOrNull(since), error, worker, ...counts, ...(problems.length > 0 && { problems }) };
}

/** Throws unless each of `seqs` was a dead letter. One that is no longer left passes, so that a request can be repeated. */
export async function checkLetterSeqs(letters: DeadLetters, watcher: WatcherRef, seqs: number[]): Promise<void> {
  if (!Array.isArray(seqs)) throw invalid(`the dead letters must be a list of their numbers, got ${show(seqs)}.`);
  for (const seq of seqs) wholeNumber(seq, "a dead letter's number", 1, Number.MAX_SAFE_INTEGER);
  const newest = await letters.newest();
  const stray = seqs.find((seq) => seq > newest);
  if (stray === undefined) return;
  const message = `watcher ${show(watcher.name)} has no dead letter ${stray}. "tidegate dead-letters" lists them.`;
  throw new TidegateError('not-found', message);
}

/** Replays these letters, or all that are left now, oldest first. */
export async function replayLetters(
  temporal: TemporalConnection,
  letters: DeadLetters,
  watcher: WatcherRef,
  seqs?: number[],
): Promise<ReplayReport> {
  const ranges = seqs?.toSorted((a, b) => a - b).map((seq) => [seq, seq] as const) ?? (await letters.left()).ranges;
  const report: ReplayReport = { replayed: 0, failed: 0, errors: [] };
  const send = async (part: number[]): Promise<void> => {
    const { replayed, superseded, failed, errors } = await temporal
      .update<ReplayReport>(watcherId('watcher', watcher), UPDATE.replay, part)
      .catch((error: unknown) => {
        if (!isGone(error)) throw error;
        throw new TidegateError(
          'not-found',
          `watcher ${show(watcher.name)} has been stopped. Deploy its project again.`,
        );
      });
    report.replayed += replayed;
    if (superseded) report.superseded = (report.superseded ?? 0) + superseded;
    report.failed += failed;
    report.errors = [...report.errors, ...errors].slice(0, REPLAYED_AT_ONCE);
  };
  const part: number[] = [];
  for (const [from, to] of ranges) {
    for (let seq = from; seq <= to; seq++) if (part.push(seq) === REPLAYED_AT_ONCE) await send(part.splice(0));
  }
  if (part.length > 0) await send(part);
  return report;
}
