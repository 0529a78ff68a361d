import { type InputSpec, labelOf } from '../../model/spec.js';
import { iso, isoOrNull } from '../../model/time.js';
import type { ConditionDescription, DagDescription, Hold, Why } from '../../model/views.js';
import { missingInputs, type Verdict } from '../condition.js';
import { listOf, plural } from '../words.js';
import { verdictOf } from './gate.js';
import { type DagState, isPaused } from './state.js';

/** Why a DAG has not run. It reads the verdict that `decide` acts on, so the two cannot disagree. */
export function why(state: DagState): Why {
  const verdict = verdictOf(state);
  const missing = (verdict ? missingInputs(verdict) : []).map((input) => state.spec.inputs[input] as InputSpec);
  const holds = holdsOf(state);
  return {
    dag: state.spec.id,
    summary: summarise(state, verdict, missing, holds),
    condition: verdict && describeVerdict(state, verdict),
    missing: [...new Set(missing.map((input) => input.uri))],
    holds,
    active: state.active.map((run) => run.id),
    queued: state.queue.map((run) => run.id),
  };
}

function describeVerdict(state: DagState, verdict: Verdict): ConditionDescription {
  if (verdict.kind !== 'input') return { ...verdict, of: verdict.of.map((part) => describeVerdict(state, part)) };
  const input = state.spec.inputs[verdict.input] as InputSpec;
  const pending = state.pending[input.key];
  return {
    kind: 'input',
    met: verdict.met,
    asset: input.uri,
    name: labelOf(input),
    pending: pending?.count ?? 0,
    newestAt: isoOrNull(pending?.newest),
  };
}

function holdsOf(state: DagState): Hold[] {
  const { spec, active } = state;
  const holds: Hold[] = [];
  const hold = (kind: Hold['kind'], message: string, until?: number): number =>
    holds.push({ kind, message, until: isoOrNull(until) });

  if (state.retired) hold('retired', 'it was removed from its project');
  if (state.pause && isPaused(state)) {
    const fate = spec.whilePaused === 'drop' ? 'new events are dropped' : 'events are kept until it is resumed';
    hold('paused', `it is paused since ${iso(state.pause.since)}; ${fate}`);
  }
  if (active.length >= spec.maxActiveRuns) {
    hold('maxActiveRuns', `${plural(active.length, 'run')} active, and maxActiveRuns is ${spec.maxActiveRuns}`);
  }
  for (const input of new Map(spec.inputs.map((each) => [each.log, each])).values()) {
    const feed = state.feeds[input.log];
    if (feed && feed.cursor < feed.head) {
      const reading = `${plural(feed.head - feed.cursor, 'event')} of ${labelOf(input)} still to read`;
      hold('reading', feed.stalled ? `${reading}: ${feed.stalled.error}` : reading, feed.stalled?.retryAt);
    }
    if (feed?.staged[0]) {
      hold('step', `an event of ${labelOf(input)} waits for the others that its task emitted`, feed.staged[0].until);
    }
  }
  return holds;
}

function summarise(state: DagState, verdict: Verdict | null, missing: InputSpec[], holds: Hold[]): string {
  const [hold] = holds;
  if (hold && (verdict?.met || state.queue.length > 0)) return `A run is due, but ${hold.message}.`;
  const standing = state.retired ? 'Retired. ' : isPaused(state) ? 'Paused. ' : '';
  const running = state.active.length > 0 ? `${plural(state.active.length, 'run')} active. ` : '';
  if (!verdict) return `${standing}${running}It runs only when triggered.`;
  const anyWillDo = verdict.kind !== 'input' && verdict.need === 1 && verdict.of.every(({ kind }) => kind === 'input');
  const allNeeded = isConjunction(verdict);
  const names = listOf([...new Set(missing.map(labelOf))], anyWillDo ? 'or' : 'and');
  return `${standing}${running}Waiting for ${anyWillDo || allNeeded ? '' : 'some of '}${names}.`;
}

function isConjunction(verdict: Verdict): boolean {
  return (
    verdict.met || verdict.kind === 'input' || (verdict.need === verdict.of.length && verdict.of.every(isConjunction))
  );
}

export function describeDag(state: DagState): DagDescription {
  const { spec, lastRun } = state;
  const busy = state.active.length > 0 ? 'running' : 'waiting';
  return {
    id: spec.id,
    project: spec.project,
    state: state.retired ? 'retired' : isPaused(state) ? 'paused' : busy,
    why: why(state),
    inputs: spec.inputs.map((input) => ({
      asset: input.uri,
      name: labelOf(input),
      ...{ received: 0, consumed: 0, filtered: 0, expired: 0, discarded: 0 },
      ...state.counters[input.key],
      pending: state.pending[input.key]?.count ?? 0,
    })),
    runs: { ...state.ended },
    lastRun: lastRun && { ...lastRun, at: iso(lastRun.at) },
    problems: state.problems,
  };
}
