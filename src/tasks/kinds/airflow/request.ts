import { invalid } from '../../../model/base/errors.js';
import { type Json, type JsonObject, sizeOf } from '../../../model/base/json.js';
import { formatBytes, LIMITS } from '../../../model/base/limits.js';
import { instanceId } from '../../../model/runs/task-spec.js';
import type { Attempt } from '../../attempts/attempt.js';
import type { PlainAirflow } from './kind.js';

/** What a task asks of Airflow. */
export interface Request {
  /** Null if the task has no date, so that any number of its runs can exist in Airflow. */
  logicalDate: string | null;
  interval: { start: string; end: string } | null;
  conf: JsonObject & { tidegate: Origin };
}

type Origin = { dag: string; task: string; partition: string | null; events?: Json[] };

export async function requestOf(settings: PlainAirflow, attempt: Attempt): Promise<Request> {
  const { dagId: dag, taskId, index, partition, logicalDate: tick, interval } = attempt.context;
  const own = tick ?? interval?.start ?? null;
  const logicalDate = settings.logicalDate === undefined ? own : settings.logicalDate;
  const events = settings.events ? await eventsOf(attempt, sizeOf(settings.conf)) : undefined;
  const tidegate = { dag, task: instanceId(taskId, index ?? undefined), partition, ...(events && { events }) };
  // Airflow works out the interval of another date itself.
  const keepsInterval = logicalDate === own || logicalDate === null;
  return { logicalDate, interval: keepsInterval ? interval : null, conf: { ...settings.conf, tidegate } };
}

/** A DAG that got only some of its events would miss the others for good, so too many are refused. */
async function eventsOf({ events, input }: Attempt, used: number): Promise<Json[]> {
  const all: Json[] = [];
  let bytes = used;
  for (const [log, uri] of new Map(input.run.taken.map((each) => [each.log, each.uri]))) {
    const pages = events.pages({ of: 'triggering', source: { log, uri } });
    for (let isLast: boolean | undefined = false; !isLast; ) {
      const { done, value: page } = await pages.next();
      bytes += sizeOf(page);
      if (bytes > LIMITS.airflowConfBytes) {
        throw invalid(
          `the conf and the triggering events take more than ${formatBytes(LIMITS.airflowConfBytes)}, the limit. Give the task "events: false" if Airflow's DAG does not read them, or give this DAG a "batch".`,
        );
      }
      all.push(...(page as unknown as Json[]));
      isLast = done;
    }
  }
  return all;
}
