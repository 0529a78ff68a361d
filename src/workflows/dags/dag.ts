import { condition, setCurrentDetails, sleep, workflowInfo } from '@temporalio/workflow';
import { reportProblem } from '../../core/base/problems.js';
import { nextTaskTimeout } from '../../core/base/task-timeout.js';
import { answerBarrier, settleBarrier, timeBarrier } from '../../core/dags/barriers.js';
import { handleDagSignal } from '../../core/dags/control.js';
import { decide, wakeAt } from '../../core/dags/decide.js';
import { applyDeployment, newDag } from '../../core/dags/deploys/edit.js';
import { takeOverState } from '../../core/dags/deploys/rename.js';
import { upgrade, withMissingFields } from '../../core/dags/deploys/upgrade.js';
import { totalsOf } from '../../core/dags/explain/summary.js';
import { why } from '../../core/dags/explain/why.js';
import { isFinished } from '../../core/dags/launches/queue.js';
import { answerLookup, failLookup, nextLookup } from '../../core/dags/lookups.js';
import { markRecorded } from '../../core/dags/pause.js';
import type { DagState } from '../../core/dags/state.js';
import { messageOf } from '../../model/base/errors.js';
import { earliest, SECOND } from '../../model/base/time.js';
import type { Lookup } from '../../model/dags/lookups.js';
import { type Deployment, type Generation, SIGNAL } from '../../model/engine/messages.js';
import { runLocalActivity } from '../../temporal/workarounds/sandbox/task-ends.js';
import { handOver, lookUp, readBarrier, sendAuditNotes } from '../base/activities.js';
import { dagDetails } from '../base/details.js';
import { Mailbox } from '../base/mailbox.js';
import { wasReset } from '../base/reset.js';
import { Rise, telemetry } from '../base/telemetry.js';
import { Alarm } from '../base/timers.js';
import { answerOperators } from './handlers.js';
import { Launcher } from './launcher.js';
import { DagSummary } from './summary.js';

/** Lookups keep one workflow task open, and no query is answered until it ends. A timer ends it. */
const LONGEST_TASK = SECOND;

/** A DAG: it feeds its messages to the core, answers the core's lookups, starts what the core decides on, and sleeps. */
export async function tidegateDag(generation: Generation<DagState, Deployment>): Promise<void> {
  const mailbox = new Mailbox(generation, {
    [SIGNAL.pause]: 'Start no runs until resumed: {"by":"ana","reason":"The table is locked"}',
    [SIGNAL.resume]: 'Start runs again',
  });
  const state = start(generation, await mailbox.inherited());
  answerOperators(state, mailbox);
  const launcher = new Launcher(state);
  const alarm = new Alarm();
  const openBarriers = new Set<unknown>();
  const canClose = (): boolean => mailbox.isEmpty && (mailbox.isDue || (isFinished(state) && !mailbox.hasMessages));
  const summary = new DagSummary(state, launcher.jobs);
  const fates = new Rise(totalsOf(state));
  let awakeSince = Date.now();
  let isRecording = false;

  for (;;) {
    upgrade(state, mailbox.takeNewRules());
    const { inheriting } = state;
    if (inheriting) {
      takeOverState(state, (await handOver(inheriting)) as DagState | null, Date.now());
      applyIfNewer(state, generation.first);
    }
    await mailbox.drain((message) => {
      handleDagSignal(state, message, Date.now());
      return !state.inheriting;
    });
    if (wasReset()) return mailbox.undoReset({ revision: state.revision, spec: state.spec });
    if (state.inheriting) continue;
    launcher.jobs.progressed = false;
    const hasMore = decide(state, Date.now());
    const counts = fates.since(totalsOf(state));
    if (counts) telemetry.measure({ type: 'fates', dag: state.spec.id, counts });
    if (canClose())
      return isFinished(state) && !mailbox.hasMessages
        ? undefined
        : mailbox.continueWith(state, nextTaskTimeout(workflowInfo()));
    launcher.sync();
    if (state.unrecorded && !isRecording) {
      const notes = [...state.unrecorded];
      isRecording = true;
      void sendAuditNotes(notes).then(() =>
        mailbox.enqueue(() => {
          isRecording = false;
          markRecorded(state, notes.length);
        }),
      );
    }

    const lookup = nextLookup(state, Date.now());
    if (lookup && Date.now() - awakeSince < LONGEST_TASK) {
      await answer(state, lookup, generation.rules);
      continue;
    }
    if (lookup || hasMore) {
      await sleep(1);
      awakeSince = Date.now();
      continue;
    }
    for (const nextBarrier of [timeBarrier, settleBarrier]) {
      const barrier = openBarriers.has(nextBarrier) ? null : nextBarrier(state, Date.now());
      if (!barrier) continue;
      openBarriers.add(nextBarrier);
      void readBarrier(barrier).then((result) =>
        mailbox.enqueue(() => {
          openBarriers.delete(nextBarrier);
          answerBarrier(state, barrier, result, Date.now());
        }),
      );
    }

    const explanation = why(state);
    setCurrentDetails(dagDetails(explanation, state.problems));
    summary.report(explanation);
    // The next generation would need an activity to follow each active run and alert.
    if (state.active.length + state.notifying.length === 0) mailbox.keepShort();
    alarm.set(earliest([wakeAt(state, Date.now()), mailbox.isDue ? null : mailbox.expiresAt]));
    await condition(() => mailbox.hasMessages || launcher.jobs.progressed || alarm.rang || canClose());
    awakeSince = Date.now();
  }
}

function start({ first, recover, rules }: Generation<DagState, Deployment>, inherited: DagState | undefined): DagState {
  const state = inherited ? withMissingFields(inherited) : newDag(first as Deployment, Date.now(), rules);
  upgrade(state, rules);
  applyIfNewer(state, first);
  if (recover) {
    const outcome = inherited
      ? 'It went on with nothing lost.'
      : 'Its state could not be read: events that were pending then are missing.';
    reportProblem(state.problems, `This DAG was ${recover.reset ? 'reset' : 'stopped'}. ${outcome}`, Date.now());
  }
  return state;
}

/** The deploy that restores a stopped DAG may also edit it, even while it waits for the state of a rename. */
function applyIfNewer(state: DagState, first: Deployment | undefined): void {
  if (first && first.revision > state.revision) applyDeployment(state, first, Date.now());
}

function answer(state: DagState, lookup: Lookup, firstRules: number): Promise<void> {
  return runLocalActivity(firstRules, () => lookUp(lookup)).then(
    (result) => answerLookup(state, lookup, result, Date.now()),
    (error: Error) => failLookup(state, lookup, messageOf(error.cause ?? error), Date.now()),
  );
}
