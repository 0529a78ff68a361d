import pMap from 'p-map';
import { WORKFLOW } from '../../model/engine/messages.js';
import type { TemporalConnection } from '../../temporal/connection.js';
import { listRunning } from '../../temporal/visibility.js';
import { isOpen } from './plan.js';

/** Up to this many workflows are looked at one by one, which is exact. A list is quicker, but lags a moment. */
const DESCRIBE_UP_TO = 100;

/** Which of these workflows of DAGs and logs are not running. It needs no worker. */
export async function notRunning(temporal: TemporalConnection, workflowIds: string[]): Promise<Set<string>> {
  const ids = new Set(workflowIds);
  if (ids.size > DESCRIBE_UP_TO) {
    for (const id of (await listRunning(temporal, [WORKFLOW.dag, WORKFLOW.log])).keys()) ids.delete(id);
  }
  const look = async (id: string): Promise<void> => {
    if (await isOpen(temporal, id)) ids.delete(id);
  };
  await pMap([...ids], look, { concurrency: 8 });
  return ids;
}
