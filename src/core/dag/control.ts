import { invalid, show, suggest } from '../../model/errors.js';
import { isRecord } from '../../model/json.js';
import {
  type Deployment,
  deliverySchema,
  deploymentSchema,
  type Message,
  revisionSchema,
  SIGNAL,
} from '../../model/messages.js';
import { parse } from '../../model/parse.js';
import { toInstant } from '../../model/time.js';
import { checkReadable, handleOrReport } from '../problems.js';
import { receive } from './feeds.js';
import { discard } from './gate.js';
import { type DagState, isPaused } from './state.js';
import { release } from './steps.js';

/** An edit keeps the pending events of the inputs that remain. The highest revision wins, in any order. */
export function deploy(state: DagState, { revision, spec }: Deployment): void {
  if (spec.id !== state.spec.id) throw invalid(`it is meant for dag ${show(spec.id)}.`);
  if (revision < state.revision) return;
  Object.assign(state, { revision, spec, retired: false });
  const keys = new Set(spec.inputs.map((input) => input.key));
  const logs = new Set(spec.inputs.map((input) => input.log));
  state.pending = only(state.pending, keys);
  state.counters = only(state.counters, keys);
  state.feeds = only(state.feeds, logs);
}

function only<T>(record: Record<string, T>, keys: Set<string>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => keys.has(key)));
}

/** Runs under way go on to their end; all else is dropped. */
function retire(state: DagState, revision: number): void {
  if (revision < state.revision) return;
  discard(state);
  Object.assign(state, { revision, retired: true, queue: [], feeds: {} });
}

export function pause(state: DagState, at: number): void {
  if (!isPaused(state)) state.pause = { since: at, until: null };
}

export function resume(state: DagState, at: number): void {
  if (state.pause && isPaused(state)) state.pause.until = at;
}

/** When the operator acted, which is earlier than now if no worker was running. */
function actedAt(body: unknown, now: number): number {
  return isRecord(body) && body.at !== undefined ? Math.min(toInstant(body.at, 'at'), now) : now;
}

/** Handles any signal, however malformed. */
export function handleDagSignal(state: DagState, { name, body }: Message, now: number): void {
  handleOrReport(state.problems, `the signal ${show(name)}`, now, () => {
    checkReadable(body);
    if (name === SIGNAL.deliver) return receive(state, parse(deliverySchema(), body, 'its input'), now);
    // What has arrived is judged by the rules under which it arrived.
    release(state, now);
    if (name === SIGNAL.deploy) return deploy(state, parse(deploymentSchema(), body, 'its input'));
    if (name === SIGNAL.retire) return retire(state, parse(revisionSchema(), body, 'its input').revision);
    if (name === SIGNAL.pause) return pause(state, actedAt(body, now));
    if (name === SIGNAL.resume) return resume(state, actedAt(body, now));
    if (name === SIGNAL.publish) throw invalid('events go to the workflow "asset:<uri>", not to a DAG.');
    throw invalid(`a DAG has no such signal.${suggest(name, [SIGNAL.pause, SIGNAL.resume])}`);
  });
}
