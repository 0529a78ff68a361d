import { condition, setCurrentDetails, sleep, upsertMemo, workflowInfo } from '@temporalio/workflow';
import { staleSummary } from '../../core/assets/alerts/describe.js';
import { appendBatch, handleLogSignal } from '../../core/assets/append.js';
import { type DeliveryLane, deliveriesDue, markDelivered, nextRetry } from '../../core/assets/deliveries.js';
import { failingSummary } from '../../core/assets/health.js';
import { addListener, listenersToNotify, removeListeners } from '../../core/assets/listeners.js';
import { pageReaders } from '../../core/assets/page-readers.js';
import { afterSealing, DEFAULT_KEEP, fullPages, hasFullPage, markSealed, readTail } from '../../core/assets/pages.js';
import {
  afterSealingRejects,
  dismissRejects,
  fullRejectPages,
  hasFullRejectPage,
  markRejectsSealed,
  readRejects,
  sealedRejects,
} from '../../core/assets/rejects.js';
import { releaseEvent, releaseOf } from '../../core/assets/release.js';
import {
  configureLog,
  describeLog,
  type LogState,
  lastSealedSeq,
  newLog,
  positionFor,
  writeValue,
} from '../../core/assets/state.js';
import { isUntroubled, problemsSummary } from '../../core/assets/trouble.js';
import { reportProblem } from '../../core/base/problems.js';
import { nextTaskTimeout } from '../../core/base/task-timeout.js';
import { HAS_CHECKS, releaseSchema } from '../../model/assets/checks.js';
import type { PageSpan } from '../../model/assets/pages.js';
import { dismissalSchema } from '../../model/assets/rejects.js';
import { parse } from '../../model/base/parse.js';
import { follows } from '../../model/base/rules.js';
import { earliest } from '../../model/base/time.js';
import {
  type Generation,
  type LogConfig,
  QUERY,
  SIGNAL,
  type TailRequest,
  UPDATE,
} from '../../model/engine/messages.js';
import type { LogCounts, SummaryUpdate } from '../../model/engine/overview.js';
import { eventRequestSchema, stateWriteSchema } from '../../model/runs/waiting.js';
import { announce, deliver, seal, sealRejects } from '../base/activities.js';
import { Jobs } from '../base/concurrency.js';
import { logDetails } from '../base/details.js';
import { answerQuery } from '../base/handlers.js';
import { Mailbox } from '../base/mailbox.js';
import { received } from '../base/received.js';
import { wasReset } from '../base/reset.js';
import { Rise, SummaryReporter, telemetry } from '../base/telemetry.js';
import { Alarm } from '../base/timers.js';
import { TroublePoster } from '../base/trouble.js';
import { type AlertJob, syncAlerts } from './alerts.js';

/** A workflow task has a timeout, so a backlog is taken in over several. */
const TURN_EVENTS = 3000;
const MAX_TAIL_BYTES = 4 * 1024 * 1024;

/**
 * An asset's log. A seq is safe to show only once its workflow task has committed. So events leave only through
 * regular activities, which Temporal starts after that commit: never add a local activity here.
 */
export async function tidegateLog(generation: Generation<LogState, LogConfig>): Promise<never> {
  const mailbox = new Mailbox(generation, { [SIGNAL.publish]: 'Add an event: {"id":"a","extra":{"rows":1}}' });
  const state = start(generation, await mailbox.inherited());
  answer(state, mailbox);

  const alarm = new Alarm();
  const jobs = new Jobs<DeliveryLane | AlertJob | 'seal' | 'sealRejects' | 'announce' | 'post'>();
  const summary = new SummaryReporter();
  const poster = new TroublePoster(state, jobs);
  const countsNow = (): LogCounts => ({
    events: state.head,
    duplicates: state.duplicates,
    problems: state.problems.count,
    failed: state.health?.failed ?? 0,
    warned: state.health?.warned ?? 0,
  });
  const rise = new Rise(countsNow());
  const isWindingDown = (): boolean => mailbox.isDue && mailbox.isEmpty;
  const canClose = (): boolean => isWindingDown() && !hasFullPage(state) && !hasFullRejectPage(state);
  const hasRoom = (): boolean => state.tailBytes + (state.rejects?.tailBytes ?? 0) < MAX_TAIL_BYTES;
  const canTakeMessages = (): boolean => mailbox.hasMessages && !isWindingDown() && hasRoom();

  for (;;) {
    const rules = mailbox.takeNewRules();
    let events = 0;
    if (canTakeMessages()) {
      await mailbox.drain(({ name, body, offer }) => {
        // A configuration is Tidegate's own, and its schema's numbers stay numbers.
        const message = { name, offer, body: name === SIGNAL.configure ? body : received(body, rules) };
        events += handleLogSignal(state, message, Date.now(), rules);
        return events < TURN_EVENTS && hasRoom();
      });
    }
    if (wasReset()) return mailbox.undoReset(configOf(state));
    jobs.progressed = false;
    const counts = rise.since(countsNow());
    if (counts) telemetry.measure({ type: 'logged', asset: state.spec.uri, ...counts });
    if (state.health && !workflowInfo().memo?.[HAS_CHECKS]) upsertMemo({ [HAS_CHECKS]: true });
    if (canClose()) return mailbox.continueWith(state, nextTaskTimeout(workflowInfo(), mailbox.inflow));

    for (const lane of ['healthy', 'failing'] as const) {
      const groups = jobs.has(lane) ? [] : deliveriesDue(state, lane, Date.now());
      if (groups.length === 0) continue;
      jobs.start(lane, () => deliver(groups).then((failures) => markDelivered(state, groups, failures, Date.now())));
    }
    const heard = jobs.has('announce') ? [] : listenersToNotify(state);
    if (heard.length > 0) {
      jobs.start('announce', () =>
        announce(state.spec.log, state.epoch, heard).then(() => removeListeners(state, heard)),
      );
    }
    if (!jobs.has('seal') && hasFullPage(state)) {
      const { log, keep = DEFAULT_KEEP } = state.spec;
      const request = { log, keep, epoch: state.epoch, from: lastSealedSeq(state) + 1, to: state.head };
      jobs.start('seal', () => seal(request).then((sealed) => markSealed(state, sealed)));
    }
    if (!jobs.has('sealRejects') && hasFullRejectPage(state)) {
      const from = sealedRejects(state) + 1;
      jobs.start('sealRejects', () =>
        sealRejects(state.spec.log, state.epoch, from).then((sealed) => markRejectsSealed(state, sealed)),
      );
    }

    const alertAt = syncAlerts(state, jobs, mailbox.hasMessages);

    const described = describeLog(state);
    setCurrentDetails(logDetails(described));
    summary.report(
      {
        events: described.events,
        lastAt: described.lastAt,
        ...staleSummary(described),
        ...failingSummary(described),
        ...problemsSummary(described),
      },
      follows(rules, 'postedTrouble') && isUntroubled(described),
    );
    poster.follow(summary.latest as SummaryUpdate);
    mailbox.keepShort();
    alarm.set(
      earliest([alertAt, jobs.has('failing') ? null : nextRetry(state), mailbox.isDue ? null : mailbox.expiresAt]),
    );
    if (events >= TURN_EVENTS) await sleep(1);
    await condition(() => canTakeMessages() || jobs.progressed || alarm.rang || canClose() || wasReset());
  }
}

function start({ first, recover }: Generation<LogState, LogConfig>, inherited: LogState | undefined): LogState {
  const state = inherited ?? newLog(first as LogConfig, Date.now());
  if (first) configureLog(state, first, Date.now());
  if (recover) {
    const outcome = inherited ? 'It went on with nothing lost.' : 'Its state could not be read, so it began again.';
    reportProblem(state.problems, `This log was ${recover.reset ? 'reset' : 'stopped'}. ${outcome}`, Date.now());
  }
  return state;
}

function configOf({ revision, spec, subscribers }: LogState): LogConfig {
  return { revision, spec, subscribers: Object.values(subscribers).map(({ dag }) => dag) };
}

function answer(state: LogState, mailbox: Mailbox<LogState, LogConfig>): void {
  mailbox.offer(() => afterSealingRejects(afterSealing(state)));
  answerQuery(QUERY.status, () => describeLog(state), 'Events, consumers and rejects');
  answerQuery(QUERY.position, (dag: string) => ({
    ...positionFor(state, dag),
    unread: mailbox.hasMessages,
  }));
  answerQuery(QUERY.tail, (request: TailRequest) => readTail(state, request));
  answerQuery(QUERY.pages, (request: TailRequest) => fullPages(state, request));
  answerQuery(QUERY.pageUse, (page: PageSpan) => pageReaders(state, page));
  answerQuery(QUERY.release, (seq: number) => releaseOf(state, seq));
  answerQuery(QUERY.rejects, (request: TailRequest) => readRejects(state, request));
  answerQuery(QUERY.rejectPages, (from: number) => fullRejectPages(state, from));
  answerQuery(QUERY.state, () => state.values, "The asset's state");
  mailbox.update(UPDATE.append, (batch) => appendBatch(state, received(batch, mailbox.rules), Date.now()));
  mailbox.repeatableUpdate(UPDATE.offer, (body, offer) => {
    const { rules } = mailbox;
    handleLogSignal(state, { name: SIGNAL.publish, body: received(body, rules), offer }, Date.now(), rules);
  });
  mailbox.update(UPDATE.settle, (body) => dismissRejects(state, parse(dismissalSchema(), body, 'the request')));
  mailbox.update(UPDATE.release, (body) =>
    releaseEvent(state, parse(releaseSchema(), body, 'the request'), Date.now()),
  );
  mailbox.update(UPDATE.listen, (body) =>
    addListener(state, parse(eventRequestSchema(), body, 'the request'), Date.now(), mailbox.rules),
  );
  mailbox.update(UPDATE.writeState, (body) =>
    writeValue(state, parse(stateWriteSchema(), body, 'the request'), mailbox.rules),
  );
}
