import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  allHandlersFinished,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineUpdate,
  proxyActivities,
  setDefaultSignalHandler,
  setHandler,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import {
  dismissLetters,
  handleWatcherStateSignal,
  newWatcherState,
  type WatcherState,
} from '../../core/watchers/state.js';
import { messageOf } from '../../model/base/errors.js';
import { watchQueue } from '../../model/base/ids.js';
import { canonical } from '../../model/base/json.js';
import { parse } from '../../model/base/parse.js';
import { RULES } from '../../model/base/rules.js';
import type { WatchActivities } from '../../model/engine/activities.js';
import { WATCHER_TIMEOUT } from '../../model/engine/heartbeats.js';
import { type Generation, QUERY, revisionSchema, SIGNAL, UPDATE } from '../../model/engine/messages.js';
import {
  dismissRequestSchema,
  seqsSchema,
  type WatcherConfig,
  watcherConfigSchema,
} from '../../model/watchers/watcher.js';
import { refusing } from '../base/handlers.js';
import { checkRules, Mailbox } from '../base/mailbox.js';
import { wasReset } from '../base/reset.js';
import { Alarm } from '../base/timers.js';
import { FOR_EVER } from '../runs/task-activity.js';

/** Only replays and deploys add to its history. */
const MAX_HISTORY_EVENTS = 5000;

/**
 * Keeps one activity reading a source. Temporal gives that to one worker at a time, and to another when its heartbeats
 * stop. Such retries write no history, so the source is read without a break until a deploy changes the watcher.
 */
export async function tidegateWatcher({ rules, first }: Generation<never, WatcherConfig>): Promise<void> {
  checkRules(rules);
  const config = first as WatcherConfig;
  const taskQueue = watchQueue(config.project, config.queue);
  let [next, retired, ended, reconfigured] = [config, false, false, false];
  setDefaultSignalHandler((name, body) => {
    const { data: { revision = -1 } = {} } = revisionSchema().safeParse(body);
    const given = name === SIGNAL.configure ? watcherConfigSchema().safeParse(body).data : undefined;
    if (revision < next.revision || (!given && name !== SIGNAL.retire)) return;
    [next, retired, reconfigured] = [given ?? { ...next, revision }, !given, true];
  });
  // A replay often follows the deploy of a fix at once, while the owner is still being stopped.
  acceptReplays(() => next);

  const { watch } = proxyActivities<WatchActivities>({
    taskQueue,
    startToCloseTimeout: FOR_EVER,
    heartbeatTimeout: WATCHER_TIMEOUT,
    retry: { initialInterval: '250ms', backoffCoefficient: 1 },
    // So that the next owner never reads beside this one.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
  const scope = new CancellationScope();
  const watching = scope
    .run(() => watch(config, workflowInfo().runStartTime.getTime()))
    .catch(() => {})
    .then(() => {
      ended = true;
    });
  const isChanged = (): boolean => canonical({ ...next, revision: 0 }) !== canonical({ ...config, revision: 0 });
  await condition(() => ended || retired || isChanged() || workflowInfo().historyLength > MAX_HISTORY_EVENTS);
  // The activity ends by itself only when the catalog no longer has the watcher.
  const orphaned = ended && !reconfigured;
  scope.cancel();
  await watching;
  await condition(allHandlersFinished);
  if (retired || (orphaned && !reconfigured)) return;
  await continueAsNew<typeof tidegateWatcher>({ rules: RULES, first: next });
}

function acceptReplays(latest: () => WatcherConfig): void {
  const replay: WatchActivities['replay'] = (config, seqs) =>
    proxyActivities<WatchActivities>({
      taskQueue: watchQueue(config.project, config.queue),
      scheduleToStartTimeout: '10s',
      startToCloseTimeout: '10m',
      heartbeatTimeout: '10s',
      retry: { maximumAttempts: 2 },
    }).replay(config, seqs);
  const toSeqs = (body: unknown): number[] => refusing(() => parse(seqsSchema(), body, 'the dead letters'));
  const refuse = (error: unknown): never => {
    if (!(error instanceof ActivityFailure)) throw error;
    const reason =
      error.cause instanceof TimeoutFailure ? 'no worker that runs this watcher answers.' : messageOf(error.cause);
    throw ApplicationFailure.nonRetryable(`the dead letters were not replayed: ${reason}`, 'conflict');
  };
  setHandler(defineUpdate<unknown, [unknown]>(UPDATE.replay), (body) => replay(latest(), toSeqs(body)).catch(refuse), {
    validator: (body) => void toSeqs(body),
  });
}

/** Holds a watcher's cursor, and what it has seen. It is apart from the watcher, so that its history can turn over freely. */
export async function tidegateWatchMemory(generation: Generation<WatcherState, object>): Promise<never> {
  const mailbox = new Mailbox(generation, {});
  const memory = (await mailbox.inherited()) ?? newWatcherState();
  mailbox.offer(() => memory);
  setHandler(defineQuery(QUERY.state), () => (mailbox.hasMessages ? null : memory));
  const status = (): object => ({ ...memory, seen: undefined, stamps: undefined, positions: undefined });
  setHandler(defineQuery(QUERY.status), status, { description: 'Its cursor' });
  mailbox.update(UPDATE.settle, (body) => dismissLetters(memory, parse(dismissRequestSchema(), body, 'the request')));
  const alarm = new Alarm();
  const canClose = (): boolean => mailbox.isDue && mailbox.isEmpty;

  for (;;) {
    await mailbox.drain((message) => {
      handleWatcherStateSignal(memory, message, Date.now());
      return true;
    });
    if (wasReset()) return mailbox.undoReset({});
    if (canClose()) return mailbox.continueWith(memory);
    alarm.set(mailbox.isDue ? null : mailbox.expiresAt);
    await condition(() => mailbox.hasMessages || alarm.rang || canClose());
  }
}
