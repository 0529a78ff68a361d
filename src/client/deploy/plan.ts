import pMap from 'p-map';
import type { CatalogIndex } from '../../core/catalog/catalog-index.js';
import { type DagBacklog, dagsAtRisk, planDeploy, proposedOutline } from '../../core/catalog/plan.js';
import { mayBeKept } from '../../core/catalog/renames.js';
import { isOutage } from '../../model/base/errors.js';
import { dagWorkflowId, ENGINE_QUEUE } from '../../model/base/ids.js';
import { SECOND } from '../../model/base/time.js';
import type { ProjectOutline } from '../../model/dags/catalog.js';
import type { DeployPlan } from '../../model/dags/deploy.js';
import type { ProjectSpec } from '../../model/dags/spec.js';
import { QUERY } from '../../model/engine/messages.js';
import { isOpenStatus, type TemporalConnection, unlessGone } from '../../temporal/connection.js';
import { measured } from './measure.js';

const AT_ONCE = { concurrency: 8 };
/** A worker that has just stopped still counts as there, and a deploy must not wait long for it. */
const ANSWER_TIME = 5 * SECOND;

export interface Planned {
  before: CatalogIndex;
  plan: DeployPlan;
  /** What to propose to the catalog. */
  outline: ProjectOutline;
}

/** Asks the DAGs what a deploy would cost them. It changes nothing, and with no worker it goes by the catalog alone. */
export async function readPlan(
  temporal: TemporalConnection,
  before: CatalogIndex,
  project: ProjectSpec,
): Promise<Planned> {
  const kept = new Set<string>();
  const look = async (id: string): Promise<void> => {
    if (await isOpen(temporal, dagWorkflowId(id))) kept.add(id);
  };
  await pMap(mayBeKept(before, project), look, AT_ONCE);

  const backlogs = new Map<string, DagBacklog>();
  const ids = dagsAtRisk(before, project, kept);
  const ask = async (id: string): Promise<void> => {
    const held = await unlessGone(
      temporal.ask<DagBacklog>(dagWorkflowId(id), QUERY.holdings, null, { timeout: ANSWER_TIME }),
    );
    if (held) backlogs.set(id, held);
  };
  if (ids.length > 0 && (await temporal.hasPollers(ENGINE_QUEUE))) {
    await pMap(ids, ask, AT_ONCE).catch((error: unknown) => {
      if (!isOutage(error)) throw error;
    });
  }
  const plan = planDeploy(before, project, { kept, backlogs: new Map(backlogs) });
  const others = before.catalog.projects.filter(({ name }) => name !== project.name);
  return { before, plan, outline: await measured(proposedOutline(before, project, kept), others) };
}

export async function isOpen(temporal: TemporalConnection, workflowId: string): Promise<boolean> {
  const status = (await temporal.describe(workflowId))?.status.name;
  return isOpenStatus(status);
}
