import { setMaxListeners } from 'node:events';
import type { Project } from '../../define/project.js';
import { invalid, show } from '../../model/base/errors.js';
import { isRecord } from '../../model/base/json.js';
import { SECOND } from '../../model/base/time.js';
import type { Batch, RawMessage, Reach, Watched, Watcher } from '../../model/watchers/source.js';
import type { SourceCalls } from '../../model/watchers/source-calls.js';
import { checkBatch, toHeldBatch } from '../../watchers/messages/batches.js';
import { fromWhole, mapPart, reasonOf } from '../../watchers/messages/mapping.js';
import { orAbort } from '../../watchers/waits.js';
import { unlessLate } from '../scope.js';
import { secretsIn } from '../secrets/sensitive.js';
import { type Answering, differs } from './answering.js';
import { secretMethods } from './context.js';
import type { NodeJob } from './jobs.js';

const TIME_TO_CLOSE = 3 * SECOND;

/** One connection to a watcher's source. */
export function sourceCalls(project: Project, job: NodeJob): Answering<SourceCalls> {
  let open: { reader: AsyncIterator<Batch>; watcher: Watcher } | undefined;
  let inHand: RawMessage[] = [];
  let masked: Watcher | undefined;

  const watcherOf = (name: string): Watcher => {
    const watcher = project.watchers.get(name);
    if (!watcher) throw differs(`the watcher ${show(name)}`);
    if (watcher !== masked)
      for (const value of secretsIn('', watcher.source.settings)) job.notify('mask', { value, name: 'secret' }, true);
    masked = watcher;
    return watcher;
  };
  const reach = (signal: AbortSignal): Reach => ({
    signal,
    root: project.root ?? process.cwd(),
    connectionUrl: async (name) => (await job.ask('connection', { name })).url,
  });

  return {
    openSource({ watcher: name, logs, deployedAt, ...stored }) {
      const watcher = watcherOf(name);
      const own = new AbortController();
      const signal = AbortSignal.any([job.signal, own.signal]);
      // A source may have many requests under way, each of which listens to it.
      setMaxListeners(0, signal);
      const warn = (text: string): void => job.notify('log', { level: 'warn', text: String(text) });
      const targets = logs.flatMap((log) => watcher.targets.get(log) ?? []);
      const watched: Watched = {
        assets: targets.map(({ ref, choices }) => ({ ...ref, choices })),
        deployedAt,
        logs: {
          epochOf: (log) => job.ask('logEpoch', { log }),
          after: (log, place) => job.ask('logAfter', { log, place }),
          counts: () => job.ask('logCounts', {}),
        },
      };
      const { variable } = secretMethods(job);
      const batches = watcher.source.read({ ...stored, ...reach(signal), warn, variable, watched });
      if (!isRecord(batches) || !(Symbol.asyncIterator in batches))
        throw invalid('read must be an async generator: write "async *read(context) { … }".');
      const reader = batches[Symbol.asyncIterator]();
      open = { reader, watcher };
      job.cleanUps.push(async () => {
        own.abort();
        await unlessLate(TIME_TO_CLOSE, Promise.resolve(reader.return?.()));
      });
    },
    async nextBatch() {
      const { reader, watcher } = open as NonNullable<typeof open>;
      inHand = [];
      const { done, value } = await orAbort(reader.next(), job.signal).catch((error: unknown) => {
        throw error instanceof Error && error.message === '' ? new Error(reasonOf(error)) : error;
      });
      if (done) return {};
      const batch = checkBatch(value);
      inHand = batch.messages;
      return { batch: toHeldBatch(batch, watcher.source.versions) };
    },
    mapMessages({ watcher, log, schema, messages }) {
      const target = watcherOf(watcher).targets.get(log);
      if (!target) throw differs(`an asset of the watcher ${show(watcher)}`);
      const whole = messages.map((each) =>
        'place' in each ? { ...inHand[each.place], id: each.id } : fromWhole(each),
      );
      return mapPart(whole, target, { watcher, schema, signal: job.signal });
    },
    fileOf: ({ watcher, id, fields }) => watcherOf(watcher).source.versions?.fileOf({ ...fields, id }) as string,
    isReplaced: async ({ watcher, ...message }) =>
      (await watcherOf(watcher).source.versions?.isReplaced(fromWhole(message), reach(job.signal))) ?? false,
  };
}
