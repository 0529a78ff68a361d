import { handleDagSignal } from '../core/dag/control.js';
import { markRead, nextRead } from '../core/dag/feeds.js';
import { decide, markEnded, markStarted, wakeAt } from '../core/dag/runs.js';
import { toSegments } from '../core/dag/segments.js';
import { type DagState, newDag } from '../core/dag/state.js';
import { appendBatch } from '../core/log/append.js';
import { deliveriesDue, markDelivered } from '../core/log/deliveries.js';
import { type LogState, newLog } from '../core/log/state.js';
import { type AssetEvent, type Entry, toEvent } from '../model/event.js';
import type { LogId } from '../model/ids.js';
import { type Message, SIGNAL } from '../model/messages.js';
import type { Emission, RunEnding, RunInfo, Span } from '../model/run.js';
import type { LogSpec, ProjectSpec } from '../model/spec.js';
import { earliest } from '../model/time.js';

/** Does for the core what the workflows and Temporal do: carries its messages and keeps its clock. */
export class World {
  private readonly logs = new Map<LogId, LogState>();
  private readonly dags = new Map<string, DagState>();

  constructor(
    public now: number,
    private readonly onStart: (run: RunInfo) => void,
  ) {}

  deploy({ dags, logs }: ProjectSpec): void {
    for (const spec of dags) this.dags.set(spec.id, newDag({ revision: 1, spec }));
    for (const spec of logs) this.logOf(spec);
    this.settle(this.dags.keys());
  }

  dag(id: string): DagState {
    return this.dags.get(id) as DagState;
  }

  private logOf(spec: LogSpec): LogState {
    let state = this.logs.get(spec.log);
    if (!state) {
      const consumers = [...this.dags.values()].filter((dag) => dag.spec.inputs.some(({ log }) => log === spec.log));
      state = newLog({ revision: 1, spec, subscribers: consumers.map((dag) => dag.spec.id) }, this.now);
      this.logs.set(spec.log, state);
    }
    return state;
  }

  publish(emissions: Emission[]): void {
    for (const { drafts, ...ref } of emissions) appendBatch(this.logOf(ref), drafts, this.now);
    this.settle(this.deliver(emissions));
  }

  finish(dag: string, run: string, ending: RunEnding, emissions: Emission[]): void {
    for (const { drafts, ...ref } of emissions) {
      // With no task body there is no `extra` to hold to the schema.
      const state = this.logOf(ref);
      const { spec } = state;
      state.spec = { ...spec, schema: undefined };
      appendBatch(state, drafts, this.now);
      state.spec = spec;
    }
    this.settle(this.deliver(emissions));
    this.operate(dag, (state) => markEnded(state, run, ending, this.now));
  }

  signal(dag: string, message: Message): void {
    this.operate(dag, (state) => handleDagSignal(state, message, this.now));
  }

  operate<T>(dag: string, work: (state: DagState) => T): T {
    const result = work(this.dag(dag));
    this.settle([dag]);
    return result;
  }

  advanceTo(end: number): void {
    for (;;) {
      const wakes = [...this.dags].map(([id, state]) => ({ id, at: wakeAt(state) }));
      const next = earliest(wakes.map(({ at }) => at));
      if (next === null || next > end) break;
      this.now = Math.max(this.now, next);
      this.settle(wakes.filter(({ at }) => at === next).map(({ id }) => id));
    }
    this.now = end;
  }

  eventsOf({ taken }: RunInfo): AssetEvent[] {
    return taken.flatMap(({ log, uri, spans }) =>
      spans.flatMap((span) => this.entries(log, span)).map((entry) => toEvent(entry, uri)),
    );
  }

  /** Nothing is ever sealed here, so the tail is the whole log. */
  private entries(log: LogId, { from, to }: Span): Entry[] {
    return this.logs.get(log)?.tail.slice(from - 1, to) ?? [];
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

  private settle(dags: Iterable<string>): void {
    for (const state of [...dags].map((id) => this.dag(id))) {
      do {
        const request = nextRead(state, this.now);
        const segments = request && toSegments(this.entries(request.log, request), request.epoch, request.cuts);
        if (request && segments) markRead(state, request, { segments, to: request.to }, this.now);
        decide(state, this.now);
      } while (nextRead(state, this.now));
      for (const { id, launch } of state.active) {
        if (launch) this.onStart(launch);
        markStarted(state, id);
      }
    }
  }
}
