import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { CatalogIndex } from '../../core/catalog/catalog-index.js';
import { acceptProposal, changesBetween, FEW_LOGS, projectIn } from '../../core/catalog/fold.js';
import { declaredIn } from '../../core/catalog/numbering.js';
import { holdListOf } from '../../core/holds/catalog.js';
import type { ActionOptions } from '../../model/audit/actor.js';
import { CATALOG_ID, dagWorkflowId, poolWorkflowId, watcherId } from '../../model/base/ids.js';
import { canonical, isRecord } from '../../model/base/json.js';
import type { Catalog, ProjectEntry, Proposal } from '../../model/dags/catalog.js';
import type { DeployPlan, DeployProgress, DeployReport } from '../../model/dags/deploy.js';
import type { ProjectSpec } from '../../model/dags/spec.js';
import { SIGNAL } from '../../model/engine/messages.js';
import { type TemporalConnection, unlessGone } from '../../temporal/connection.js';
import { aboutToWrite } from '../../temporal/writes.js';
import { deployAct } from '../audit/acts.js';
import { sendHolds } from '../audit/holds.js';
import type { Recorder } from '../audit/recorder.js';
import type { CatalogStore } from './catalog.js';
import { checkedInputs } from './checked.js';
import { ensureDag, ensureLog, ensurePool, ensureWatcher, type StartOutcome } from './lifecycle.js';
import { tellPaced } from './pace.js';
import { type Planned, readPlan } from './plan.js';
import { notRunning } from './running.js';

const AT_ONCE = { concurrency: 8 };

export interface DeployOptions extends ActionOptions {
  /** Called before a deploy that needs confirmation changes anything. It throws to refuse. */
  confirm?(plan: DeployPlan): Promise<void>;
  onProgress?(progress: DeployProgress): void;
  /** Makes new workflows continue as new that often. */
  turns?: number;
}

/**
 * Deploys a project. The catalog accepts or refuses it as a whole; then its DAGs and logs are told. All of that is
 * starts and signals, which are ordered and durable, so it needs no worker.
 */
export async function deploy(
  temporal: TemporalConnection,
  store: CatalogStore,
  recorder: Recorder,
  project: ProjectSpec,
  options: DeployOptions,
): Promise<DeployReport> {
  const askedAt = Date.now();
  const planned = await confirmedPlan(temporal, store, project, options.confirm);
  const at = options.confirm && planned.plan.needsConfirmation ? Date.now() : askedAt;
  const progress = { isAccepted: false };
  const act = { ...deployAct(project, planned.plan), isPartial: () => progress.isAccepted };
  return recorder.record(act, options, async () => {
    await aboutToWrite();
    return carryOut(temporal, store, project, { ...planned, at, progress }, options);
  });
}

async function carryOut(
  temporal: TemporalConnection,
  store: CatalogStore,
  project: ProjectSpec,
  { before: current, plan, outline, at, progress }: Planned & { at: number; progress: { isAccepted: boolean } },
  { onProgress, turns }: DeployOptions,
): Promise<DeployReport> {
  const seen = current.catalog;
  const proposal: Proposal = { id: randomUUID(), at, project: outline };
  const stopped = await notRunning(temporal, workflowsOf(projectIn(seen, project.name)));
  const outcomes = new Map<string, StartOutcome>();
  const withOutcome = (wanted: StartOutcome): string[] =>
    [...outcomes].flatMap(([id, outcome]) => (outcome === wanted ? [id] : []));
  const ensurePools = (): Promise<unknown> =>
    pMap(
      project.pools,
      async (pool) =>
        outcomes.set(poolWorkflowId(pool.name), await ensurePool(temporal, { ...pool, project: project.name }, turns)),
      AT_ONCE,
    );
  const ensureWatchers = (revision: number): Promise<unknown> =>
    pMap(
      project.watchers,
      async (spec) => {
        const config = { ...spec, project: project.name, version: project.version, revision };
        outcomes.set(watcherId('watcher', config), await ensureWatcher(temporal, config, turns));
      },
      AT_ONCE,
    );
  if (stopped.size === 0 && isLive(projectIn(seen, project.name), proposal)) {
    await ensurePools();
    await ensureWatchers(projectIn(seen, project.name)?.revision ?? 0);
    return { ...plan, restored: withOutcome('restored'), lost: [] };
  }

  const isMine = (body: unknown): boolean => isRecord(body) && body.id === proposal.id;
  const before = await store.append({ name: SIGNAL.propose, body: proposal }, isMine);
  const index = new CatalogIndex(acceptProposal(before, proposal));
  progress.isAccepted = true;
  const { revision, unapplied } = projectIn(index.catalog, project.name) as ProjectEntry;

  await ensurePools();
  // DAGs first: a log must not deliver an input that its DAG does not know yet.
  const formerIds = new Map(plan.renamed.map(({ dag, formerly }) => [dag, formerly]));
  const stale = new Set(unapplied.dags);
  const dags = project.dags.filter(({ id }) => stale.has(id) || stopped.has(dagWorkflowId(id)));
  const interrupted = new Set(projectIn(seen, project.name)?.unapplied.dags);
  const isNew = (id: string): boolean => interrupted.has(id) || stopped.has(dagWorkflowId(id));
  const holds = holdListOf(index.catalog, Date.now());
  const checked = await checkedInputs(temporal, { before: current, after: index }, dags, isNew);
  const tellAll = <T>(of: DeployProgress['of'], all: Map<string, T>, tell: (each: T) => Promise<StartOutcome>) =>
    tellPaced(temporal, [...all.keys()], async (id) => outcomes.set(id, await tell(all.get(id) as T)), {
      isAlone: current.dags.size === 0,
      onTold: (done) => onProgress?.({ of, done, total: all.size }),
    });
  await tellAll('DAGs', new Map(dags.map((spec) => [dagWorkflowId(spec.id), spec])), (spec) => {
    const { id } = spec;
    const deployment = {
      revision,
      spec,
      at: proposal.at,
      formerly: formerIds.get(id),
      checked: checked.get(id),
      holds,
    };
    return ensureDag(temporal, deployment, { turns, seemsNew: !current.dags.has(id) });
  });
  const refs = [
    ...unapplied.logs,
    ...dags.flatMap(({ id, inputs }) =>
      inputs.length <= FEW_LOGS || isNew(id) || outcomes.get(dagWorkflowId(id)) !== 'running' ? inputs : [],
    ),
    ...project.logs.filter(({ log }) => stopped.has(log)),
  ];
  await tellAll('assets', new Map(refs.map((ref) => [ref.log, ref])), (ref) =>
    ensureLog(temporal, index.configOf(ref), { turns, seemsNew: !current.logs.has(ref.log) }),
  );
  // Watchers last, so that what a source holds already reaches the DAGs of this deploy.
  await ensureWatchers(revision);

  // A later deploy may have removed a DAG before this one had started it, so the newest catalog says what is retired.
  const latest = await store.current();
  // So too a hold may have been placed before a DAG was there to be told.
  if (latest.catalog.holds?.revision !== holds?.revision)
    await sendHolds(
      temporal,
      latest,
      dags.map(({ id }) => id),
    );
  const retired = [...new Set([...stale, ...formerIds.values(), ...dags.map(({ id }) => id)])].filter(
    (id) => !latest.dags.has(id),
  );
  const successors = new Map(plan.renamed.map(({ dag, formerly }) => [dagWorkflowId(formerly), dag]));
  const watched = watchersIn(latest.catalog, project.name);
  const unwatched = watchersIn(before, project.name).filter((id) => !watched.includes(id));
  const retire = (workflowId: string): Promise<unknown> =>
    unlessGone(
      temporal.signal(workflowId, SIGNAL.retire, {
        revision: latest.catalog.revision,
        heir: successors.get(workflowId),
      }),
    );
  await pMap([...retired.map(dagWorkflowId), ...unwatched], retire, AT_ONCE);
  await temporal.signal(CATALOG_ID, SIGNAL.applied, { project: project.name, revision });

  const wasApplied = projectIn(seen, project.name)?.unapplied.dags.length === 0;
  return {
    ...plan,
    restored: withOutcome('restored'),
    lost: withOutcome('created').filter((id) => wasApplied && stopped.has(id)),
  };
}

/** A confirmation applies only to the plan that was shown. If the project is deployed meanwhile, the plan is made again. */
async function confirmedPlan(
  temporal: TemporalConnection,
  store: CatalogStore,
  project: ProjectSpec,
  confirm: DeployOptions['confirm'],
): Promise<Planned> {
  const revisionIn = ({ catalog }: CatalogIndex): number | undefined => projectIn(catalog, project.name)?.revision;
  for (;;) {
    const planned = await readPlan(temporal, await store.current(), project);
    if (!planned.plan.needsConfirmation || !confirm) return planned;
    await confirm(planned.plan);
    if (revisionIn(await store.current()) === revisionIn(planned.before)) return planned;
  }
}

function watchersIn(catalog: Catalog, project: string): string[] {
  return (projectIn(catalog, project)?.watchers ?? []).map(({ name }) => watcherId('watcher', { project, name }));
}

function isLive(entry: ProjectEntry | undefined, { project }: Proposal): boolean {
  if (!entry || canonical([entry.pools, entry.watchers]) !== canonical([project.pools, project.watchers])) return false;
  return [changesBetween(entry, project), entry.unapplied].every(({ dags, logs }) => dags.length + logs.length === 0);
}

function workflowsOf(entry: ProjectEntry | undefined): string[] {
  return declaredIn(entry ? [entry] : []);
}
