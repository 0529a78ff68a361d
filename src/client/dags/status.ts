import pMap from 'p-map';
import { partOf } from '../../core/access/ownership.js';
import { visibleAsset } from '../../core/access/visible.js';
import { worthAsking } from '../../core/lists/worth-asking.js';
import type { AssetDescription } from '../../model/assets/views.js';
import { dagWorkflowId } from '../../model/base/ids.js';
import { checkOptions } from '../../model/base/parse.js';
import type { DagDescription } from '../../model/dags/views.js';
import { QUERY, WORKFLOW } from '../../model/engine/messages.js';
import type { Status } from '../../model/engine/views.js';
import { type TemporalConnection, unlessGone } from '../../temporal/connection.js';
import { listRunning } from '../../temporal/visibility.js';
import type { CatalogStore } from '../deploy/catalog.js';
import { listWatchers } from '../watchers/watchers.js';
import { readSummaries } from './overview.js';

/** More DAGs than this, or more assets, are too many to read through. */
const MANY = 200;

export interface StatusOptions {
  /**
   * Of more than 200 DAGs, or assets, gives only those that need attention and the 10 that were active last. That is much
   * quicker.
   */
  brief?: boolean;
  /** Only what these projects declare. */
  projects?: string[];
}

/** Whatever it gives comes from the workflow itself. The overview only helps to choose what to leave out. */
export async function readStatus(
  temporal: TemporalConnection,
  store: CatalogStore,
  options: StatusOptions,
): Promise<Status> {
  const { brief, projects } = checkOptions(options, ['brief', 'projects']);
  const whole = await store.current();
  const index = partOf(whole, projects);
  const [dagIds, logs] = [[...index.dags.keys()].sort().map(dagWorkflowId), [...index.logs.keys()].sort()];
  const isLong = (ids: string[]): boolean => brief === true && ids.length > MANY;
  const known =
    (isLong(dagIds) || isLong(logs)) &&
    (await Promise.all([readSummaries(temporal), listRunning(temporal, [WORKFLOW.dag, WORKFLOW.log])]));

  const stopped: string[] = [];
  const describe = async <T>(all: string[]): Promise<[described: T[], omitted: number]> => {
    const ids = known && isLong(all) ? worthAsking(all, ...known) : all;
    const answers = await pMap(ids, (id) => unlessGone(temporal.ask<T>(id, QUERY.status)), { concurrency: 16 });
    stopped.push(...ids.filter((_, index) => answers[index] === undefined));
    return [answers.filter((answer) => answer !== undefined), all.length - ids.length];
  };
  const [dags, omittedDags] = await describe<DagDescription>(dagIds);
  const [assets, omittedAssets] = await describe<AssetDescription>(logs);
  return {
    dags,
    assets: projects ? assets.map((asset) => visibleAsset(asset, index, whole)) : assets,
    watchers: await listWatchers(temporal, store, index),
    stopped,
    ...(omittedDags > 0 && { omittedDags }),
    ...(omittedAssets > 0 && { omittedAssets }),
  };
}
