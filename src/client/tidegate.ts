import { graphOf } from '../core/catalog/graph.js';
import { ACTION_OPTIONS, type ActionOptions } from '../model/audit/actor.js';
import { checkOptions } from '../model/base/parse.js';
import { SECOND } from '../model/base/time.js';
import type { DeployPlan, DeployReport } from '../model/dags/deploy.js';
import type { ProjectSpec } from '../model/dags/spec.js';
import type { Graph, Overview, Status } from '../model/engine/views.js';
import type { PoolDescription } from '../model/runs/views.js';
import { TemporalConnection } from '../temporal/connection.js';
import { type ConnectOptions, resolveSettings } from '../temporal/settings.js';
import { readStatus, type StatusOptions } from './dags/status.js';
import { type DeployOptions, deploy } from './deploy/deploy.js';
import { awaitBacklog, hasBacklog, inOrderTold } from './deploy/pace.js';
import { readPlan } from './deploy/plan.js';
import { describePool, listPools, resizePool } from './pools/pools.js';
import { RepairMethods } from './repairs/methods.js';

/** Publishes events, and inspects and operates DAGs. Made by {@link connect}. */
export class Tidegate extends RepairMethods {
  /** Every deployed DAG, asset and watcher. */
  status(options: StatusOptions = {}): Promise<Status> {
    return readStatus(this.temporal, this.store, options);
  }

  /** The graph with a summary of each node, about a second old. It takes a few calls, however many DAGs there are. */
  async overview(): Promise<Overview> {
    return this.overviewReader.overview(await this.store.using((index) => index));
  }

  async graph(): Promise<Graph> {
    return graphOf(await this.store.current());
  }

  /** Every deployed pool, with the tasks that hold its slots and those that wait. */
  pools(): Promise<PoolDescription[]> {
    return listPools(this.temporal, this.store);
  }

  /** One pool, with the tasks that hold its slots and those that wait. */
  describePool(pool: string | { readonly name: string }): Promise<PoolDescription> {
    return describePool(this.temporal, this.store, typeof pool === 'string' ? pool : pool?.name);
  }

  /** Changes a pool's size until a deploy declares another. Tasks that hold slots keep them. */
  async resizePool(
    pool: string | { readonly name: string },
    slots: number,
    options: ActionOptions = {},
  ): Promise<void> {
    const name = typeof pool === 'string' ? pool : pool?.name;
    const act = { action: 'resize-pool', details: { pool: name, slots } } as const;
    return this.recorder.record(act, checkOptions(options, ACTION_OPTIONS), () =>
      resizePool(this.temporal, this.store, name, slots),
    );
  }

  /** @internal */
  deploy(project: ProjectSpec, options: DeployOptions = {}): Promise<DeployReport> {
    return deploy(this.temporal, this.store, this.recorder, project, options);
  }

  /** @internal */
  async planDeploy(project: ProjectSpec): Promise<DeployPlan> {
    return (await readPlan(this.temporal, await this.store.current(), project)).plan;
  }

  /** @internal Resolves once a worker has set up a large project that was deployed before it ran. */
  awaitBacklog(project: ProjectSpec): Promise<void> {
    return awaitBacklog(this.temporal, inOrderTold(project));
  }

  /** @internal Whether the workers have yet to set up a large project that has just been deployed. */
  hasBacklog(project: ProjectSpec): Promise<boolean> {
    return hasBacklog(this.temporal, inOrderTold(project));
  }

  /** @internal Rejects if Temporal or the namespace is not there. */
  ping(): Promise<void> {
    return this.temporal.ping(3 * SECOND);
  }

  /** Waits for the publishes under way, then disconnects. */
  async close(): Promise<void> {
    await this.producer.drain();
    this.taskLogs.close();
    await this.temporal.connection.close();
  }
}

/**
 * Connects to Temporal.
 *
 * @example
 * const tidegate = await connect();
 * await tidegate.publish('orders', { extra: { rows: 12 } });
 * await tidegate.close();
 */
export async function connect(options: ConnectOptions = {}): Promise<Tidegate> {
  return new Tidegate(await TemporalConnection.open(resolveSettings(options)));
}
