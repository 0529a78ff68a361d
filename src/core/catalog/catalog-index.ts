import { normaliseName, normaliseUri } from '../../model/assets/uri.js';
import { show, suggest, TidegateError } from '../../model/base/errors.js';
import { aliasLogId, assetLogId, isAlias, type LogId } from '../../model/base/ids.js';
import type { Catalog, DagOutline } from '../../model/dags/catalog.js';
import { type AlertingSpec, type LogRef, type LogSpec, withoutDocs } from '../../model/dags/spec.js';
import type { LogConfig } from '../../model/engine/messages.js';

/** A catalog with indexes, for looking up DAGs and assets and what connects them. */
export class CatalogIndex {
  readonly logs = new Map<LogId, LogSpec>();
  readonly dags = new Map<string, DagOutline & { project: string }>();
  /** The logs that a DAG has as an outlet, or that a watcher feeds. */
  readonly produced = new Set<LogId>();
  /** The logs that a watcher feeds. */
  readonly watched = new Set<LogId>();
  private readonly unproduced: Set<LogId>;
  private readonly retiring: string[];
  private readonly formerIds = new Map<string, string>();
  private readonly alerting = new Map<LogId, AlertingSpec[]>();
  private readonly names = new Map<string, LogId>();
  private readonly producers = new Map<LogId, Set<string>>();
  private readonly subscribers = new Map<LogId, Set<string>>();

  constructor(readonly catalog: Catalog) {
    const produced: LogSpec[] = [];
    for (const project of catalog.projects) {
      const outlets = new Set(project.dags.flatMap((dag) => dag.outlets));
      for (const spec of project.logs) {
        this.merge(spec);
        this.addAlerting(project.name, spec);
        if (spec.name !== undefined) this.names.set(spec.name, spec.log);
        if (outlets.has(spec.log)) produced.push(spec);
      }
      const watched = (project.watchers ?? []).flatMap(({ logs }) => logs);
      for (const log of watched) this.watched.add(log);
      for (const log of [...outlets, ...watched]) this.produced.add(log);
      for (const { dag, formerly } of project.renames ?? []) this.formerIds.set(dag, formerly);
      for (const dag of project.dags) {
        this.dags.set(dag.id, { ...dag, project: project.name });
        for (const log of dag.inputs) this.subscribers.set(log, (this.subscribers.get(log) ?? new Set()).add(dag.id));
        for (const log of dag.outlets) this.producers.set(log, (this.producers.get(log) ?? new Set()).add(dag.id));
      }
    }
    // Where projects describe an asset differently, its producer is right; failing that, the newest deploy.
    for (const spec of produced) this.merge(spec);
    this.unproduced = new Set(catalog.projects.flatMap(({ unproduced = [] }) => unproduced));
    this.retiring = catalog.projects.flatMap(({ unapplied }) => unapplied.dags).filter((id) => !this.dags.has(id));
  }

  private merge(spec: LogSpec): void {
    const known = this.logs.get(spec.log) ?? spec;
    const merged = known === spec ? spec : { ...known, ...spec };
    // Each project relies on its own checks, so only one of the same name replaces another.
    if (known !== spec && known.checks && spec.checks)
      merged.checks = [...new Map([...known.checks, ...spec.checks].map((check) => [check.name, check])).values()];
    this.logs.set(spec.log, merged);
  }

  private addAlerting(project: string, { log, expect, onCheckFailure }: LogSpec): void {
    if (!expect && !onCheckFailure) return;
    const own = { project, ...(expect && { expect }), ...(onCheckFailure && { onCheckFailure }) };
    this.alerting.set(log, [...(this.alerting.get(log) ?? []), own]);
  }

  private withAlerting(spec: LogSpec): LogSpec {
    const alerting = this.alerting.get(spec.log);
    const { expect: _, onCheckFailure: __, ...rest } = spec;
    return alerting ? { ...rest, alerting } : spec;
  }

  /** A log's configuration. It also serves undeclared logs: removed ones, and those reached through an alias. */
  configOf({ log, uri }: LogRef): LogConfig {
    const subscribers = this.consumersOf(log);
    const renamed = subscribers.flatMap((id): [string, string][] => {
      const formerly = this.formerIds.get(id);
      return formerly === undefined || this.dags.has(formerly) ? [] : [[id, formerly]];
    });
    return {
      revision: this.catalog.revision,
      spec: withoutDocs(this.withAlerting(this.logs.get(log) ?? { log, uri })),
      subscribers,
      ...(this.retiring.length > 0 && { retiring: this.retiring }),
      ...(renamed.length > 0 && { renamed }),
    };
  }

  /** The projects that have an `expect` or an `onCheckFailure` on it. */
  alertingOf(log: LogId): AlertingSpec[] {
    return this.alerting.get(log) ?? [];
  }

  consumersOf(log: LogId): string[] {
    return [...(this.subscribers.get(log) ?? [])];
  }

  producersOf(log: LogId): string[] {
    return [...(this.producers.get(log) ?? [])];
  }

  hasLostProducer(log: LogId): boolean {
    return !this.produced.has(log) && this.unproduced.has(log);
  }

  /** The log that a name, a URI or `alias:<name>` stands for, declared or not. */
  locate(text: string): LogRef {
    const name = normaliseName(text, 'the asset');
    const named = this.logs.get(this.names.get(name) ?? '');
    if (named) return named;
    const uri = normaliseUri(name);
    const log = assetLogId(uri);
    return this.logs.get(log) ?? this.logs.get(aliasLogId(name.replace(/^alias:/, ''))) ?? { log, uri };
  }

  unknownLog({ log, uri }: LogRef): TidegateError {
    const known = [...this.names.keys(), ...[...this.logs.values()].map((spec) => spec.uri)];
    return this.notFound(isAlias(log) ? 'alias' : 'asset', uri, known);
  }

  dag(id: string): DagOutline & { project: string } {
    const dag = this.dags.get(id);
    if (!dag) throw this.notFound('DAG', id, [...this.dags.keys()]);
    return dag;
  }

  private notFound(kind: string, name: string, known: string[]): TidegateError {
    const remedy =
      this.dags.size + this.logs.size === 0
        ? ' Nothing is deployed yet: run "tidegate dev FILE" or "tidegate deploy FILE".'
        : suggest(String(name), known) || ' Deploy a file that declares it; "tidegate status" lists what is deployed.';
    const error = new TidegateError('not-found', `unknown ${kind} ${show(name)}.${remedy}`);
    return Object.defineProperty(error, 'suggestion', { value: remedy });
  }
}
