import { setTimeout as sleep } from 'node:timers/promises';
import { isAttachable, nextNumber } from '../../core/runs/control/remote.js';
import { clip, invalid, isOutage, messageOf } from '../../model/base/errors.js';
import { hash, type Json } from '../../model/base/json.js';
import { backoff, MINUTE, SECOND } from '../../model/base/time.js';
import type { TaskOutput } from '../../model/runs/attempt.js';
import type { RemoteProgress } from '../../model/runs/remote.js';
import { instanceId } from '../../model/runs/task-spec.js';
import type { Attempt } from '../attempts/attempt.js';
import type { RemoteBackend } from '../attempts/backend.js';
import { RemoteFailure, type RemoteHandle, type RemoteKind } from './shape.js';
import { Watcher } from './watch.js';

/** How long the other system may be out of reach before the attempt fails, and before a stop is given up. */
const LONGEST_OUTAGE = { watch: 60 * MINUTE, stop: 5 * MINUTE };

type Stoppable = Pick<RemoteHandle<never>, 'what' | 'stop' | 'mayPass'>;

/** An attempt of a task whose work runs elsewhere, or the run's order to stop that work. */
export async function performRemote<Settings, Ref extends Json, Cursor extends Json>(
  attempt: Attempt,
  kind: RemoteKind<Settings, Ref, Cursor>,
): Promise<TaskOutput> {
  const { input, backend } = attempt;
  if (input.stopsRemote) {
    const hadSucceeded = await stop(attempt, await kind.open(input.remote?.ref as Ref, attempt));
    return { state: 'success', result: hadSucceeded === true, emissions: [] };
  }
  const settings = await kind.settings(attempt);
  if (backend.isTest) {
    backend.preview?.(await kind.preview(settings, attempt));
    return attempt.succeed(undefined);
  }
  // The run keeps the work's time, since the work outlives this attempt.
  attempt.scope.dropClock();
  return attempt.scope.track(attach(attempt, kind, settings));
}

async function attach<Settings, Ref extends Json, Cursor extends Json>(
  attempt: Attempt,
  kind: RemoteKind<Settings, Ref, Cursor>,
  settings: Settings,
): Promise<TaskOutput> {
  const { input, log, signal } = attempt;
  const run = attempt.backend.remote as RemoteBackend;
  if (input.remote?.state === 'abandoned')
    await stopEarlier(attempt, await kind.open(input.remote.ref as Ref, attempt));
  const known = isAttachable(input.remote) ? input.remote : undefined;
  const ref = known ? (known.ref as Ref) : await kind.locate(settings, nameOf(attempt), attempt);
  const work = await kind.open(ref, attempt);
  const progress: RemoteProgress = { cursor: known?.cursor };
  attempt.remote = { ref, progress };
  const [what, link] = [clip(log.masks.text(work.what), 400), work.link && log.masks.text(work.link)];
  const news = { task: instanceId(input.task, input.index), attempt: input.attempt, ref, what, link };
  const watcher = new Watcher<Cursor>(attempt, progress, (change) => {
    if ('ref' in change) news.ref = change.ref as Ref;
    return run.tell({ ...news, ...change, isSubmitted: true });
  });
  try {
    const isNew = known?.state !== 'submitted';
    // The run hears of the work first, so that it can stop it whenever this worker is lost.
    if (!known) await run.tell({ ...news, isSubmitted: false });
    signal.throwIfAborted();
    if (isNew) await work.submit(settings);
    log.write('info', `${isNew ? 'started' : 'attached again to'} ${what}${link ? `: ${link}` : ''}`);
    await run.tell({ ...news, isSubmitted: true });
    const result = await watch(attempt, work, watcher, settings).finally(() => watcher.write());
    progress.isOver = true;
    await attempt.checkExtras();
    return attempt.skipped ?? (await attempt.succeed(result));
  } catch (error) {
    if (error instanceof RemoteFailure) progress.isOver = true;
    // The run may have stopped the work, which is no failure of it.
    if (!signal.aborted && !(await run.heartbeat())) await sleep(5 * SECOND, undefined, { signal }).catch(() => {});
    signal.throwIfAborted();
    // A plain error would be taken for one of the user's code, and logged with its stack.
    throw error instanceof RemoteFailure
      ? Object.assign(invalid(error.message), { ...error, name: error.name })
      : error;
  }
}

/** Two namespaces can have the same key, and a rerun has that of the run before it. */
function nameOf({ context, input }: Attempt): string {
  return hash(JSON.stringify([context.idempotencyKey, input.run.id, input.runStartedAt, nextNumber(input.remote)]), 20);
}

function watch<Settings, Cursor extends Json>(
  { log, signal }: Attempt,
  work: RemoteHandle<Settings, Cursor>,
  watcher: Watcher<Cursor>,
  settings: Settings,
): Promise<Json | undefined> {
  let toldOf = 0;
  return despiteOutages(
    work,
    () => work.watch(watcher, settings),
    signal,
    (error) => {
      if (toldOf !== watcher.answeredAt) {
        log.write('warn', `${messageOf(error)} The task goes on waiting.`);
        watcher.show(`which is out of reach: ${messageOf(error)}`);
      }
      toldOf = watcher.answeredAt;
      return watcher.answeredAt + LONGEST_OUTAGE.watch;
    },
  );
}

function stop({ signal }: Attempt, work: Stoppable): Promise<unknown> {
  const until = Date.now() + LONGEST_OUTAGE.stop;
  return despiteOutages(
    work,
    () => work.stop(),
    signal,
    () => until,
  );
}

async function stopEarlier(attempt: Attempt, work: Stoppable): Promise<void> {
  attempt.log.write('info', `stopping ${work.what}, which an earlier attempt has left`);
  await stop(attempt, work).catch((error: unknown) => {
    throw invalid(
      `${work.what} may still be running, and could not be stopped, so nothing was started: ${messageOf(error)}`,
    );
  });
}

/** `onOutage` gives the time at which to give up. */
async function despiteOutages<T>(
  { mayPass = isOutage }: Stoppable,
  work: () => Promise<T>,
  signal: AbortSignal,
  onOutage: (error: unknown) => number,
): Promise<T> {
  let [failures, lastUntil] = [0, 0];
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted || !mayPass(error)) throw error;
      const until = onOutage(error);
      if (Date.now() >= until) throw error;
      [failures, lastUntil] = [until === lastUntil ? failures + 1 : 1, until];
      await sleep(backoff(failures, SECOND, 30 * SECOND), undefined, { signal });
    }
  }
}
