import type { Directory } from '../core/catalog/lookup.js';
import { upstreamOf } from '../core/catalog/upstream.js';
import { handleDagSignal } from '../core/dag/control.js';
import { decide, wakeAt } from '../core/dag/decide.js';
import { newDag } from '../core/dag/edit.js';
import {
  answerLookup,
  answerSurvey,
  busyOf,
  keysHeldBy,
  nextLookup,
  settleSurvey,
  timeSurvey,
} from '../core/dag/questions.js';
import { markEnded, markStarted } from '../core/dag/runs.js';
import type { DagState } from '../core/dag/state.js';
import { appendBatch } from '../core/log/append.js';
import { deliveriesDue, markDelivered } from '../core/log/deliveries.js';
import { type LogState, newLog } from '../core/log/state.js';
import { holds, Segmenter } from '../core/sieve.js';
import { answerSlots, answerTicks } from '../core/time/answers.js';
import type { Alert } from '../model/alert.js';
import { type AssetEvent, type Entry, toEvent } from '../model/event.js';
import type { LogId } from '../model/ids.js';
import { type Message, SIGNAL } from '../model/messages.js';
import type { Lookup, LookupAnswer } from '../model/questions.js';
import type { Emission, RunEnding, RunInfo, Span } from '../model/run.js';
import type { LogSpec, ProjectSpec } from '../model/spec.js';
import { earliest } from '../model/time.js';

export interface Observer {
  started(run: RunInfo): void;
  alerted(alert: Alert): void;
}

/** Does for the core what the workflows and Temporal do: carries its messages, answers it, and keeps its clock. */
export class World {
  private readonly logs = new Map<LogId, LogState>();
  private readonly dags = new Map<string, DagState>();

  constructor(
    public now: number,
    private readonly directory: Directory,
    private readonly observer: Observer,
  ) {}

  deploy({ dags, logs }: ProjectSpec): void {
    for (const spec of dags) this.dags.set(spec.id, newDag({ revision: 1, spec }, this.now));
    for (const spec of logs) this.logOf(spec);
    this.turn(this.dags.keys());
  }

  dag(id: string): DagState {
    return this.dags.get(id) as DagState;
  }

  logOf(spec: LogSpec): LogState {
    let state = this.logs.get(spec.log);
    if (!state) {
      state = newLog(this.directory.configOf(spec), this.now);
      this.logs.set(spec.log, state);
    }
    return state;
  }

  publish(emissions: Emission[]): void {
    for (const { drafts, ...ref } of emissions) appendBatch(this.logOf(ref), drafts, this.now);
    this.turn(this.deliver(emissions));
  }

  finish(dag: string, id: string, ending: RunEnding, emissions: Emission[]): void {
    for (const { drafts, ...ref } of emissions) {
      // With no task body there is no `extra` to hold to the schema.
      const state = this.logOf(ref);
      const { spec } = state;
      state.spec = { ...spec, schema: undefined };
      appendBatch(state, drafts, this.now);
      state.spec = spec;
    }
    this.turn(this.deliver(emissions));
    this.operate(dag, (state) => markEnded(state, { id, state: ending, at: this.now }));
  }

  signal(dag: string, message: Message): void {
    this.operate(dag, (state) => handleDagSignal(state, message, this.now));
  }

  operate<T>(dag: string, work: (state: DagState) => T): T {
    const result = work(this.dag(dag));
    this.turn([dag]);
    return result;
  }

  advanceTo(end: number): void {
    for (;;) {
      const wakes = [...this.dags].map(([id, state]) => ({ id, at: wakeAt(state, this.now) }));
      const next = earliest(wakes.map(({ at }) => at));
      if (next === null || next > end) break;
      this.now = next;
      this.turn(wakes.filter(({ at }) => at === next).map(({ id }) => id));
    }
    this.now = end;
  }

  eventsOf({ taken, sieves }: RunInfo): AssetEvent[] {
    return taken.flatMap(({ log, uri, key, spans }) =>
      spans
        .flatMap((span) => [...this.entries(log, span)].filter((entry) => holds(span, entry, key, sieves)))
        .map((entry) => toEvent(entry, uri)),
    );
  }

  /** Nothing is ever sealed here, so the tail is the whole log. */
  private *entries(log: LogId, { from, to }: Span): Generator<Entry> {
    const tail = this.logs.get(log)?.tail ?? [];
    for (let seq = from; seq <= to; seq++) yield tail[seq - 1] as Entry;
  }

  private deliver(emissions: Emission[]): Set<string> {
    const reached = new Set<string>();
    for (const emission of emissions) {
      const state = this.logOf(emission);
      const groups = deliveriesDue(state, 'healthy', this.now);
      for (const { delivery, dags } of groups) {
        for (const dag of dags) {
          handleDagSignal(this.dag(dag), { name: SIGNAL.deliver, body: delivery }, this.now);
          reached.add(dag);
        }
      }
      markDelivered(state, groups, [], this.now);
    }
    return reached;
  }

  /** Lets these DAGs act, and then any that was waiting for its upstream DAGs. */
  private turn(dags: Iterable<string>): void {
    for (const id of [...dags]) this.act(this.dag(id));
    while ([...this.dags.values()].some((state) => this.settle(state)));
  }

  private act(state: DagState): void {
    for (let more = true; more; ) {
      more = decide(state, this.now);
      for (const run of state.active) {
        if (run.launch) this.observer.started(run.launch);
        if (run.launch) markStarted(state, run.id);
        if (run.cancel) markEnded(state, { id: run.id, state: 'cancelled', at: this.now });
        more ||= run.cancel === true;
      }
      for (const { alert } of state.outbox.splice(0)) this.observer.alerted(alert);
      const [lookup, survey] = [nextLookup(state, this.now), timeSurvey(state, this.now)];
      if (lookup) answerLookup(state, lookup, this.lookUp(lookup), this.now);
      // Deliveries take no time here, so a survey never finds anything new.
      else if (survey) answerSurvey(state, survey, { positions: [], endings: [], settled: [], busy: [] }, this.now);
      more ||= lookup !== null || survey !== null;
    }
  }

  private lookUp(question: Lookup): LookupAnswer {
    if (question.type === 'read') return new Segmenter(question).addAll(this.entries(question.log, question));
    return question.type === 'ticks' ? answerTicks(question) : answerSlots(question);
  }

  /** Says whether any of the DAG's gates has settled. */
  private settle(state: DagState): boolean {
    const survey = settleSurvey(state, this.now);
    const settle = survey?.settle;
    if (!survey || !settle) return false;
    const holding = upstreamOf(this.directory, survey.dag).map(({ id }) => ({
      id,
      keys: keysHeldBy(busyOf(this.dag(id)), settle),
    }));
    const settled = settle.keys.map(([key]) => key).filter((key) => holding.every(({ keys }) => !keys.includes(key)));
    const busy = holding.filter(({ keys }) => keys.length > 0).map(({ id }) => id);
    answerSurvey(state, survey, { positions: [], endings: [], settled, busy }, this.now);
    if (settled.length > 0) this.act(state);
    return settled.length > 0;
  }
}
