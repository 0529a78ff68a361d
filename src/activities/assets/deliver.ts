import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { pauseAfter } from '../../core/assets/deliveries.js';
import { messageOf } from '../../model/base/errors.js';
import { dagWorkflowId } from '../../model/base/ids.js';
import { SECOND } from '../../model/base/time.js';
import type { DeliveryGroup } from '../../model/engine/activities.js';
import { SIGNAL } from '../../model/engine/messages.js';
import type { TemporalConnection } from '../../temporal/connection.js';
import { isGone } from '../../temporal/errors.js';

/** Signals each DAG, and gives the ones that could not be reached. The log delivers no more until this returns. */
export async function deliver(temporal: TemporalConnection, groups: DeliveryGroup[]): Promise<[string, string][]> {
  const failures: [string, string][] = [];
  const pause = sleep(pauseAfter(groups));
  await pMap(
    groups.flatMap(({ delivery, dags }) => dags.map((dag) => ({ dag, delivery }))),
    ({ dag, delivery }) =>
      temporal.signal(dagWorkflowId(dag), SIGNAL.deliver, delivery, 3 * SECOND).catch((error: unknown) => {
        failures.push([dag, isGone(error) ? 'its workflow is stopped; deploy it again' : messageOf(error)]);
      }),
    { concurrency: 8 },
  );
  await pause;
  return failures;
}
