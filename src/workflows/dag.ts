import { condition, defineQuery, defineUpdate, setCurrentDetails, setHandler } from '@temporalio/workflow';
import { deploy, handleDagSignal } from '../core/dag/control.js';
import { markRead, markReadFailed, nextRead } from '../core/dag/feeds.js';
import { discard } from '../core/dag/gate.js';
import { decide, isFinished, trigger, wakeAt } from '../core/dag/runs.js';
import { type DagState, newDag } from '../core/dag/state.js';
import { describeDag, why } from '../core/dag/why.js';
import { report } from '../core/problems.js';
import { messageOf } from '../model/errors.js';
import {
  type Deployment,
  discardSchema,
  type Generation,
  QUERY,
  SIGNAL,
  triggerSchema,
  UPDATE,
} from '../model/messages.js';
import { parse } from '../model/parse.js';
import { earliest } from '../model/time.js';
import { dagDetails } from './details.js';
import { readSegments, refusing } from './engine.js';
import { Launcher } from './launcher.js';
import { Mailbox } from './mailbox.js';
import { Alarm } from './timers.js';

/** A DAG: it feeds its mail to the core, starts the runs that the core decides on, and sleeps. */
export async function tidegateDag(generation: Generation<DagState, Deployment>): Promise<void> {
  const mailbox = new Mailbox(generation, {
    [SIGNAL.pause]: 'Start no runs until resumed',
    [SIGNAL.resume]: 'Start runs again',
  });
  const state = start(generation, await mailbox.inherited());
  answer(state, mailbox);
  const launcher = new Launcher(state);
  const alarm = new Alarm();
  const canClose = (): boolean => mailbox.isEmpty && (mailbox.isDue || (isFinished(state) && !mailbox.hasMail));

  for (;;) {
    if (mailbox.wasReset()) return mailbox.undoReset({ revision: state.revision, spec: state.spec });
    await mailbox.drain((message) => {
      handleDagSignal(state, message, Date.now());
      return true;
    });
    await read(state);
    launcher.changed = false;
    decide(state, Date.now());
    if (canClose()) return isFinished(state) && !mailbox.hasMail ? undefined : mailbox.continueWith(state);
    launcher.sync();

    setCurrentDetails(dagDetails(describeDag(state)));
    alarm.set(earliest([wakeAt(state), mailbox.isDue ? null : mailbox.expiresAt]));
    await condition(
      () => mailbox.hasMail || launcher.changed || alarm.rang || canClose() || nextRead(state, Date.now()) !== null,
    );
  }
}

function start({ first, recover }: Generation<DagState, Deployment>, inherited: DagState | undefined): DagState {
  const state = inherited ?? newDag(first as Deployment);
  if (first && first.revision > state.revision) deploy(state, first);
  if (recover) {
    const outcome = inherited
      ? 'It went on with nothing lost.'
      : 'Its state could not be read: events that were pending then are missing.';
    report(state.problems, `This DAG was ${recover.reset ? 'reset' : 'stopped'}. ${outcome}`, Date.now());
  }
  return state;
}

async function read(state: DagState): Promise<void> {
  const request = nextRead(state, Date.now());
  if (!request) return;
  await readSegments(request).then(
    (result) => markRead(state, request, result, Date.now()),
    (error: Error) => markReadFailed(state, request, messageOf(error.cause ?? error), Date.now()),
  );
}

function answer(state: DagState, mailbox: Mailbox<DagState, Deployment>): void {
  mailbox.offer(() => state);
  setHandler(defineQuery(QUERY.status), () => describeDag(state), { description: 'Counters, runs and problems' });
  setHandler(defineQuery(QUERY.why), () => why(state), { description: 'Why it has not run' });
  const update = (name: string, work: (body: unknown) => unknown): void =>
    setHandler(defineUpdate<unknown, [unknown]>(name), (body) => mailbox.enqueue(() => refusing(() => work(body))), {
      validator: (_body) => refusing(() => mailbox.checkOpen()),
    });
  update(UPDATE.trigger, (body) => trigger(state, parse(triggerSchema(), body, 'the request'), Date.now()));
  update(UPDATE.discard, (body) => discard(state, parse(discardSchema(), body ?? {}, 'the request').log));
}
