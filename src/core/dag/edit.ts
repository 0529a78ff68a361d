import { invalid, show } from '../../model/errors.js';
import { canonical } from '../../model/json.js';
import type { Deployment } from '../../model/messages.js';
import { type DagSpec, type InputSpec, labelOf, timePartitionOf } from '../../model/spec.js';
import { report } from '../problems.js';
import { listOf, plural } from '../words.js';
import { stopBackfills } from './backfill.js';
import { RESET, setClocks } from './clocks.js';
import { sievesOn, unstage } from './feeds.js';
import { reindex } from './gates.js';
import { nextMoment } from './moments.js';
import { discardWhere, reviewAll } from './review.js';
import { blankDag, type DagState, isTimed } from './state.js';

export function newDag(deployment: Deployment, now: number): DagState {
  const state = blankDag(deployment.spec);
  deploy(state, deployment, now);
  return state;
}

/** An edit keeps the pending events of the inputs that remain. The highest revision wins, in any order. */
export function deploy(state: DagState, { revision, spec, at: deployedAt }: Deployment, now: number): void {
  if (spec.id !== state.spec.id) throw invalid(`it is meant for dag ${show(spec.id)}.`);
  if (revision < state.revision) return;
  const before = state.spec;
  const at = Math.min(deployedAt ?? now, now);
  const heirs = heirsOf(before, spec);
  // After an outage, the clock must not jump over what is still to be acted on.
  state.clock = Math.max(state.clock, Math.min(at, (nextMoment(state)?.at ?? Number.POSITIVE_INFINITY) - 1));
  discardUnkeyable(state, spec, heirs, now);
  if (canonical([keying(before)]) !== canonical([keying(spec)])) forgetPartitions(state, now);

  Object.assign(state, { revision, spec, retired: false });
  carryInputs(state, heirs);
  for (const [log, feed] of Object.entries(state.feeds)) {
    if (!spec.inputs.some((input) => input.log === log)) delete state.feeds[log];
    else if (readsDiffer(before, spec, log)) {
      unstage(feed);
      feed.dropped = feed.cursor;
    }
  }
  if (!spec.waitFor) for (const gate of Object.values(state.gates)) delete gate.tick;
  setClocks(state, at);
  if (!state.clocks[RESET]) state.lastReset = null;
  reindex(state);
  reviewAll(state, true);
  const mentioned = JSON.stringify([state.gates, state.fates]);
  for (const name of Object.keys(state.sieves)) if (!mentioned.includes(name)) delete state.sieves[name];
}

/** For each old input's key, the input that it has become: the same one, or the only one left on its log. */
function heirsOf(before: DagSpec, after: DagSpec): Map<string, InputSpec> {
  const unmatched = (these: DagSpec, those: DagSpec, log: string): InputSpec[] =>
    these.inputs.filter((input) => input.log === log && !those.inputs.some(({ key }) => key === input.key));
  const heirs = new Map<string, InputSpec>();
  for (const { key, log } of before.inputs) {
    const heir =
      after.inputs.find((input) => input.key === key) ??
      unmatched(after, before, log)[unmatched(before, after, log).findIndex((input) => input.key === key)];
    if (heir) heirs.set(key, heir);
  }
  return heirs;
}

function keying(spec: DagSpec, input?: InputSpec): unknown {
  const time = timePartitionOf(spec);
  return spec.partition && [time?.grain, time?.timezone, input?.rollup?.from, input?.fanOut?.from, input?.sticky];
}

/** Pending events were sorted by the old keys, and only their positions were kept. */
function discardUnkeyable(state: DagState, spec: DagSpec, heirs: Map<string, InputSpec>, now: number): void {
  const rekeyed = state.spec.inputs.filter((input) => {
    const heir = heirs.get(input.key);
    const pending = state.counters[input.key]?.pending;
    return heir && pending && canonical([keying(state.spec, input)]) !== canonical([keying(spec, heir)]);
  });
  const count =
    rekeyed.length > 0 ? discardWhere(state, 'a deploy changed the partitions', (input) => rekeyed.includes(input)) : 0;
  if (count === 0) return;
  const message = `A deploy changed the partitions, which discarded ${plural(count, 'pending event')} of ${listOf(rekeyed.map(labelOf))}. They are still in their logs; backfill their keys.`;
  report(state.problems, message, now);
}

function forgetPartitions(state: DagState, now: number): void {
  Object.assign(state, { gates: {}, finished: {}, ledger: [] });
  for (const run of [...state.active, ...state.queue]) delete run.period;
  const stopped = stopBackfills(state);
  if (stopped.length > 0)
    report(state.problems, `A deploy changed the partitions, which ended backfill ${listOf(stopped)}.`, now);
}

function carryInputs(state: DagState, heirs: Map<string, InputSpec>): void {
  const carry = <T>(record: Record<string, T>, stays: (input: InputSpec) => unknown = () => true): Record<string, T> =>
    Object.fromEntries(
      Object.entries(record).flatMap(([key, value]) => {
        const heir = heirs.get(key);
        return heir && stays(heir) ? [[heir.key, value]] : [];
      }),
    );
  state.counters = carry(state.counters);
  state.sticky = carry(state.sticky, (input) => input.sticky);
  state.versions = carry(state.versions, (input) => input.changed);
  state.fates = state.fates.flatMap((note) =>
    heirs.has(note.input) ? [{ ...note, input: heirs.get(note.input)?.key ?? '' }] : [],
  );
  for (const gate of Object.values(state.gates)) {
    gate.pending = carry(gate.pending);
    if (gate.ran) gate.ran = { ...gate.ran, inputs: carry(gate.ran.inputs) };
    // An input that has just become sticky has had its one event if it has any pending.
    for (const { key, sticky } of state.spec.inputs) {
      const pending = gate.pending[key];
      if (sticky && pending) state.sticky[key] ??= { newest: pending.newest };
    }
  }
  for (const [name, finished] of Object.entries(state.finished))
    state.finished[name] = { ...finished, inputs: carry(finished.inputs) };
}

function readsDiffer(before: DagSpec, after: DagSpec, log: string): boolean {
  const reading = (spec: DagSpec): string =>
    canonical([sievesOn(spec, log), isTimed(spec), spec.inputs.map((input) => input.log).sort()]);
  return reading(before) !== reading(after);
}

/** Runs under way go on to their end; all else is dropped. */
export function retire(state: DagState, revision: number): void {
  if (revision < state.revision) return;
  discardWhere(state, 'the DAG was retired', () => true);
  stopBackfills(state);
  Object.assign(state, { revision, retired: true, queue: [], feeds: {}, gates: {}, clocks: {} });
  reindex(state);
}
