import { follows } from '../../model/base/rules.js';
import type { EndedRun } from '../../model/dags/lookups.js';
import { RUN_WAIT } from '../../model/engine/heartbeats.js';
import type { RunOutcome } from '../../model/runs/views.js';
import { runWaits } from './activities.js';

// An activity learns of a run's end at once. Its heartbeats only decide how soon a lost worker is replaced, and Temporal
// Cloud bills each one. So they are quick while the run is young, when it is likeliest to end, and slow from then on.

type Wait<T> = (activities: ReturnType<typeof runWaits>, ...atMost: [number?]) => Promise<T | null>;

function inTwoPaces<T>(rules: number, startedAt: number, wait: Wait<T>): Promise<T> {
  const quick = runWaits(RUN_WAIT.quickTimeout);
  if (!follows(rules, 'patientWaits')) return wait(quick) as Promise<T>;
  const slowly = (): Promise<T> => wait(runWaits(RUN_WAIT.slowTimeout)) as Promise<T>;
  const left = startedAt + RUN_WAIT.quickFor - Date.now();
  return left > 0 ? wait(quick, left).then((ending) => ending ?? slowly()) : slowly();
}

/** How a run of this DAG ended, when there is no handle to ask. */
export function awaitRun(rules: number, workflowId: string, startedAt = Date.now()): Promise<EndedRun> {
  return inTwoPaces(rules, startedAt, (activities, ...atMost) => activities.awaitRun(workflowId, ...atMost));
}

/** How a run ended that a task has just triggered. */
export function awaitOutcome(rules: number, dag: string, id: string): Promise<RunOutcome> {
  return inTwoPaces(rules, Date.now(), (activities, ...atMost) => activities.awaitOutcome(dag, id, ...atMost));
}
