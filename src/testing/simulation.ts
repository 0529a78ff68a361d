import { checkEmissions } from '../core/assets/checks.js';
import { describeLog } from '../core/assets/state.js';
import type { CatalogIndex } from '../core/catalog/catalog-index.js';
import { addBackfill, controlBackfill } from '../core/dags/backfills/backfill.js';
import { checkEmitChosen, planBackfill } from '../core/dags/backfills/plan.js';
import { discard } from '../core/dags/control.js';
import { calendarOf } from '../core/dags/explain/calendar.js';
import { describeDag } from '../core/dags/explain/describe.js';
import { awaitedProducers, withProducers } from '../core/dags/explain/producers.js';
import { expectedInputs, withStaleInputs } from '../core/dags/explain/stale-inputs.js';
import { why } from '../core/dags/explain/why.js';
import { fatesOf } from '../core/dags/inputs/fates.js';
import { dequeue, idTaken, rerun, trigger } from '../core/dags/launches/manual.js';
import { isOpen } from '../core/dags/launches/queue.js';
import { toKey, toKeyRange, toTrigger } from '../core/dags/launches/requests.js';
import { unblock } from '../core/dags/past/failures.js';
import type { DagState } from '../core/dags/state.js';
import { pastRuns } from '../core/dags/ticks/periods.js';
import { describeUnresolved } from '../core/dags/unresolved/describe.js';
import { dismiss } from '../core/dags/unresolved/list.js';
import { entryOf } from '../core/dags/unresolved/repairs.js';
import { addHold, describeHold, describeHolds, holdToLift } from '../core/holds/catalog.js';
import { planHold } from '../core/holds/requests.js';
import { mergeUnresolved } from '../core/lists/unresolved.js';
import { asStep, requiredOutlets, toEmissions } from '../core/runs/emissions.js';
import { datesOf } from '../core/time/run-dates.js';
import { type Alias, type AnyAsset, type Asset, isAssetOrAlias, notAnAsset } from '../define/assets/asset.js';
import { kindOf } from '../define/brand.js';
import type { Dag } from '../define/dags/dag.js';
import { type Entry, parseDraft, toEvent } from '../model/assets/event.js';
import type { AssetDescription, AssetEvent, EventFate, EventInput, Released } from '../model/assets/views.js';
import { ACTION_OPTIONS, type ActionOptions, toActorName, toReason } from '../model/audit/actor.js';
import type { DagHold, HoldOptions } from '../model/audit/views.js';
import { invalid, show, TidegateError, within } from '../model/base/errors.js';
import { isAlias, rerunId } from '../model/base/ids.js';
import type { JsonObject } from '../model/base/json.js';
import { checkOptions } from '../model/base/parse.js';
import { type Duration, type Instant, iso, isoOrNull, toInstant, toMillis } from '../model/base/time.js';
import type { DeployPlan } from '../model/dags/deploy.js';
import { type DagSpec, type LogSpec, labelOf } from '../model/dags/spec.js';
import type {
  Alert,
  BackfillDescription,
  BackfillOptions,
  Calendar,
  DagDescription,
  PlannedRun,
  TriggerOptions,
  Why,
} from '../model/dags/views.js';
import { SIGNAL } from '../model/engine/messages.js';
import type { Unresolved } from '../model/repairs/views.js';
import type { RunCause, RunInfo } from '../model/runs/run.js';
import { compileDefinitions, type Definitions } from './definitions.js';
import { SimulatedEngine } from './engine.js';

export interface SimulateOptions {
  /** When the DAGs are deployed. By default, the real time now. */
  now?: Instant;
}

export interface SimulatedRun {
  dag: string;
  id: string;
  cause: RunCause;
  /** When it started. */
  at: string;
  logicalDate: string | null;
  interval: { start: string; end: string } | null;
  /** Its day, as its tasks get it. */
  ds: string;
  /** What it was given, without the defaults of the DAG's schema. */
  params: JsonObject;
  partition: string | null;
  /** URIs of the inputs that it went without. */
  missing: string[];
  /** Its partition had run before. */
  late: boolean;
  /** The events that it took. `asset` is a URI. */
  events: { asset: string; id: string; seq: number }[];
}

type DagRef = Dag | string;

/** DAGs in virtual time, on the same core as the real thing, with no server and no task bodies. */
export class Simulation {
  /** Every run that has started, oldest first. */
  readonly runs: SimulatedRun[] = [];
  /** Every alert that has fired, oldest first. No notifier is called. */
  readonly alerts: Alert[] = [];
  private readonly launched = new Map<string, RunInfo>();
  private readonly engine: SimulatedEngine;
  private serial = 0;

  /** @internal */
  constructor(definitions: Definitions, now: number) {
    this.engine = new SimulatedEngine(now, {
      started: (run, spec) => this.record(run, spec),
      alerted: (alert) => this.alerts.push(alert),
    });
    this.deploy(definitions);
  }

  /** Deploys these definitions in place of the last, as `tidegate deploy --yes` does, and says what that did. */
  deploy(definitions: Definitions): DeployPlan {
    return this.engine.deploy(compileDefinitions(definitions).spec);
  }

  private get index(): CatalogIndex {
    return this.engine.index;
  }

  get now(): string {
    return iso(this.engine.now);
  }

  /** Publishes an event, or several as one batch. With `alias`, it is as if a task had added it to that alias. */
  publish<Extra = JsonObject>(
    asset: Asset<unknown, Extra> | string,
    event: (EventInput<NoInfer<Extra>> & { alias?: Alias }) | readonly EventInput<NoInfer<Extra>>[] = {},
  ): void {
    const spec = this.logOf(asset);
    if (isAlias(spec.log)) throw invalid(`${show(spec.uri)} is an alias. Use publish(asset, { alias }).`);
    const { alias, ...single } = (Array.isArray(event) ? {} : event) as { alias?: Alias };
    within(`asset ${show(labelOf(spec))}`, () => {
      if (alias && kindOf(alias) !== 'alias') throw invalid(`alias must be made by alias(), got ${show(alias)}.`);
      const drafts = (Array.isArray(event) ? event : [single]).map((each) => ({
        id: `simulated:${++this.serial}`,
        ...parseDraft(each, (typeof asset === 'string' ? null : asset.schema) ?? null),
        ...(alias && { aliases: [alias.name] }),
      }));
      const aliased = alias ? [{ ...alias.spec, drafts: drafts.map((draft) => ({ ...draft, asset: spec.uri })) }] : [];
      this.engine.publish(
        asStep(checkEmissions([{ ...spec, drafts }, ...aliased], (log) => this.index.logs.get(log)?.checks)),
      );
    });
  }

  advance(duration: Duration): void {
    this.engine.advanceTo(this.engine.now + (duration === 0 ? 0 : toMillis(duration, 'the duration')));
  }

  /** Lets time pass with no worker running. The DAGs act on it all at its end. */
  outage(duration: Duration): void {
    this.engine.outageUntil(this.engine.now + toMillis(duration, 'the duration'));
  }

  advanceTo(instant: Instant): void {
    const at = toInstant(instant, 'the time');
    if (at < this.engine.now) throw invalid(`time cannot go back from ${this.now} to ${iso(at)}. Give a later time.`);
    this.engine.advanceTo(at);
  }

  /**
   * Ends a DAG's oldest active run, its oldest of one partition, or the one that is named, if there is one. A success emits
   * an event, with no `extra`, on each outlet asset.
   */
  finish(
    dag: DagRef,
    state: 'success' | 'failed' = 'success',
    options: { partition?: string; run?: string } = {},
  ): void {
    const ending = (state as string) === 'failure' ? 'failed' : state;
    if (ending !== 'success' && ending !== 'failed')
      throw invalid(`a run ends as "success" or "failed", got ${show(state)}.`);
    const { spec, active } = this.stateOf(dag);
    const key = this.keyOf(dag, checkOptions(options, ['partition', 'run']).partition);
    const oldest = active.find(({ id, partition }) => (key ?? partition) === partition && (options.run ?? id) === id);
    const run = this.launched.get(`${oldest?.dag ?? spec.id}:${oldest?.id}`);
    if (!run) return;
    const emissions = (ending === 'success' ? spec.tasks : []).flatMap((task) => {
      const writes = requiredOutlets(task).map((log) => ({ asset: this.index.logs.get(log) as LogSpec, event: {} }));
      return asStep(toEmissions(writes, run, task.id, this.engine.now));
    });
    this.engine.finish(spec.id, run.id, ending, emissions);
  }

  /** `why` shows the reason and the name. A simulation has no audit trail. */
  pause(dag: DagRef, options: ActionOptions = {}): void {
    const { by, reason } = checkOptions(options, ACTION_OPTIONS);
    const body = { by: toActorName(by), reason: toReason(reason), recorded: true };
    this.engine.signal(this.idOf(dag), { name: SIGNAL.pause, body });
  }

  resume(dag: DagRef): void {
    this.engine.signal(this.idOf(dag), { name: SIGNAL.resume, body: { recorded: true } });
  }

  /** Until a time, starts no runs of the DAGs that have a tag or lie below a priority. */
  hold(options: HoldOptions): DagHold {
    const { terms } = planHold(this.index, options, this.engine.now);
    const hold = { id: `h${++this.serial}`, ...terms, by: toActorName(options.by), reason: toReason(options.reason) };
    addHold(this.index.catalog, hold);
    this.engine.changeHolds({ name: SIGNAL.hold, body: hold });
    return describeHold(this.index, hold);
  }

  holds(): DagHold[] {
    return describeHolds(this.index, this.engine.now);
  }

  liftHold(id: string): void {
    holdToLift(this.index.catalog, id, this.engine.now);
    this.engine.changeHolds({ name: SIGNAL.lift, body: { id, at: this.engine.now, request: id } });
  }

  trigger(dag: DagRef, options: TriggerOptions = {}): { id: string } {
    const request = toTrigger(this.stateOf(dag).spec, options, `manual-${++this.serial}`, this.engine.now);
    if (this.engine.hasRun(this.idOf(dag), request.id)) throw idTaken(this.idOf(dag), request.id);
    this.engine.operate(this.idOf(dag), (state) => trigger(state, request, this.engine.now));
    return { id: request.id };
  }

  /** Throws away a DAG's pending events, or those of one input or partition. */
  discard(dag: DagRef, options: { asset?: AnyAsset | Alias | string; partition?: string } = {}): { discarded: number } {
    const { asset, partition } = checkOptions(options, ['asset', 'partition']);
    const request = { log: asset && this.logOf(asset).log, partition: this.keyOf(dag, partition) };
    return { discarded: this.engine.operate(this.idOf(dag), (state) => discard(state, request)) };
  }

  /** Runs an ended run again, with its events. */
  rerun(dag: DagRef, run: string): { id: string } {
    const state = this.stateOf(dag);
    const earlier = this.launched.get(`${state.spec.id}:${run}`);
    const name = `run ${show(run)} of dag ${show(state.spec.id)}`;
    if (!earlier) throw new TidegateError('not-found', `${name} has not started. "runs" lists those that have.`);
    if (isOpen(state, run)) throw new TidegateError('conflict', `${name} is still running. Finish it first.`);
    let nth = 1;
    while (this.engine.hasRun(state.spec.id, rerunId(run, nth)) || isOpen(state, rerunId(run, nth))) nth++;
    const request = { ...earlier, id: rerunId(run, nth), rerun: { of: run, firstStartedAt: earlier.dueAt } };
    this.engine.operate(state.spec.id, () => rerun(state, request, this.engine.now));
    return { id: request.id };
  }

  /** The failed runs of one DAG, or of all, that nothing has repaired and nobody has dismissed. */
  unresolved(dag?: DagRef): Unresolved {
    const dags = [...this.index.dags.values()].filter(({ id }) => dag === undefined || id === this.idOf(dag));
    const lists = dags.map(({ id, project }) => ({ id, project, list: describeUnresolved(this.stateOf(id)) }));
    return structuredClone(mergeUnresolved(lists, Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY));
  }

  /** Takes a failed run off the list of unresolved ones. */
  dismiss(dag: DagRef, run: string): { dismissed: number } {
    const id = entryOf(this.unresolved(dag).runs, run)?.id ?? run;
    return { dismissed: this.engine.operate(this.idOf(dag), (state) => dismiss(state, { run: id })) };
  }

  /** Cancels an active run, or takes one out of the queue. */
  cancel(dag: DagRef, run: string): void {
    if (this.engine.operate(this.idOf(dag), (state) => dequeue(state, run, this.engine.now))) return;
    throw new TidegateError('not-found', `dag ${show(this.idOf(dag))} has no active or queued run ${show(run)}.`);
  }

  /** Under `dependsOnPast`, lets the runs after a failed run start without it. With no option, it does so for all. */
  unblock(dag: DagRef, options: { run?: string; partition?: string } = {}): { unblocked: number } {
    const { run, partition } = checkOptions(options, ['run', 'partition']);
    const request = { run, partition: this.keyOf(dag, partition) };
    return { unblocked: this.engine.operate(this.idOf(dag), (state) => unblock(state, request)) };
  }

  /** Starts a backfill. `describeDag` shows how far it has got. */
  backfill(dag: DagRef, options: BackfillOptions): BackfillDescription {
    const state = this.stateOf(dag);
    const { request } = planBackfill(state.spec, pastRuns(state), options, this.engine.now);
    checkEmitChosen(state.spec, options);
    return this.engine.operate(state.spec.id, () =>
      addBackfill(state, { ...request, id: `b${++this.serial}` }, this.engine.now),
    );
  }

  planBackfill(dag: DagRef, options: BackfillOptions): PlannedRun[] {
    const state = this.stateOf(dag);
    return planBackfill(state.spec, pastRuns(state), options, this.engine.now).runs;
  }

  pauseBackfill(dag: DagRef, id: string): BackfillDescription {
    return this.engine.operate(this.idOf(dag), (state) => controlBackfill(state, { id, action: 'pause' }));
  }

  resumeBackfill(dag: DagRef, id: string): BackfillDescription {
    return this.engine.operate(this.idOf(dag), (state) => controlBackfill(state, { id, action: 'resume' }));
  }

  cancelBackfill(dag: DagRef, id: string): BackfillDescription {
    return this.engine.operate(this.idOf(dag), (state) => controlBackfill(state, { id, action: 'cancel' }));
  }

  why(dag: DagRef, options: { partition?: string } = {}): Why {
    const { index } = this;
    const state = this.stateOf(dag);
    const own = why(state, this.keyOf(dag, checkOptions(options, ['partition']).partition));
    const producers = awaitedProducers(index, state.spec, own);
    const full = withProducers(own, index, state.spec, new Map(producers.map((id) => [id, this.describeDag(id)])));
    const expected = expectedInputs(index, state.spec, own).map((log) => this.engine.logOf({ log, uri: log }));
    return withStaleInputs(full, expected.map(describeLog));
  }

  /** A DAG's counters and state, as `tidegate status` gives them. */
  describeDag(dag: DagRef): DagDescription {
    return structuredClone(describeDag(this.stateOf(dag)));
  }

  /** An asset's events, freshness and failing checks, as `tidegate status` gives them. */
  describeAsset(asset: AnyAsset | Alias | string): AssetDescription {
    return structuredClone(describeLog(this.engine.logOf(this.logOf(asset))));
  }

  calendar(dag: DagRef, options: { from?: string; to?: string } = {}): Calendar {
    const state = this.stateOf(dag);
    const range = toKeyRange(state.spec, checkOptions(options, ['from', 'to']));
    return calendarOf(state, { ...range, now: this.engine.now });
  }

  /** What became of one event in each DAG that waits on its log. */
  trace(asset: AnyAsset | Alias | string, seq: number): { event: AssetEvent; fates: EventFate[] } {
    const { spec, epoch, head } = this.engine.logOf(this.logOf(asset));
    const entry = this.entryOf(spec, seq);
    const fates = [...this.index.dags.keys()].flatMap((id) =>
      fatesOf(this.engine.dag(id), { log: spec.log, epoch, entry, told: head }),
    );
    return { event: structuredClone(toEvent(entry, spec.uri)), fates };
  }

  /** Lets through an event that failed a check. */
  release(asset: AnyAsset | Alias | string, seq: number, options: { by?: string } = {}): Released {
    const spec = this.logOf(asset);
    return this.engine.release(spec, this.entryOf(spec, seq), checkOptions(options, ['by']).by ?? 'simulation');
  }

  private entryOf(spec: LogSpec, seq: number): Entry {
    const { tail, head } = this.engine.logOf(spec);
    const entry = tail[seq - 1];
    if (!entry) throw invalid(`${show(labelOf(spec))} has no event ${show(seq)}. Its newest is ${head}.`);
    return entry;
  }

  private stateOf(dag: DagRef): DagState {
    return this.engine.dag(this.idOf(dag));
  }

  private keyOf(dag: DagRef, partition: string | undefined): string | undefined {
    return partition === undefined ? undefined : toKey(this.stateOf(dag).spec, partition);
  }

  private idOf(dag: DagRef): string {
    return this.index.dag(typeof dag === 'string' ? dag : dag?.id).id;
  }

  private logOf(asset: AnyAsset | Alias | string): LogSpec {
    if (isAssetOrAlias(asset)) return asset.spec;
    if (typeof asset !== 'string') throw notAnAsset(asset, 'the asset', 'an asset, an alias, a URI or a name');
    const ref = this.index.locate(asset);
    if (!this.index.logs.has(ref.log)) throw this.index.unknownLog(ref);
    return ref;
  }

  private record(run: RunInfo, spec: DagSpec): void {
    const { logicalDate, interval, ds } = datesOf(spec, run);
    this.launched.set(`${run.dag}:${run.id}`, run);
    const events = this.engine.eventsOf(run).map(({ asset, id, seq }) => ({ asset, id, seq }));
    this.runs.push({
      dag: run.dag,
      id: run.id,
      cause: run.cause,
      at: this.now,
      logicalDate: isoOrNull(logicalDate),
      interval: interval && { start: iso(interval.start), end: iso(interval.end) },
      ds,
      params: run.params ?? {},
      partition: run.partition ?? null,
      missing: run.missing ?? [],
      late: run.late === true,
      events,
    });
  }
}

/**
 * Deploys DAGs into a simulation.
 *
 * @example
 * const sim = simulate([dailySales], { now: '2026-10-18T00:00:00Z' });
 * sim.publish(orders, { extra: { rows: 3 } });
 * sim.why('daily-sales').summary; // "Waiting for products."
 */
export function simulate(dags: Definitions, options: SimulateOptions = {}): Simulation {
  const { now = new Date() } = checkOptions(options, ['now']);
  return new Simulation(dags, toInstant(now, 'now'));
}
