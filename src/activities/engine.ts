import { activityInfo, cancellationSignal } from '@temporalio/activity';
import pMap from 'p-map';
import { isGone } from '../client/failures.js';
import { type Link, unlessGone } from '../client/link.js';
import { LogReader } from '../client/log-reader.js';
import { summarise } from '../client/runs.js';
import { toSegments } from '../core/dag/segments.js';
import type { DeliveryGroup, EngineActivities, ReadRequest, Segment } from '../model/activities.js';
import { messageOf } from '../model/errors.js';
import type { Entry } from '../model/event.js';
import { dagWorkflowId } from '../model/ids.js';
import { SIGNAL } from '../model/messages.js';
import type { RunEnding } from '../model/run.js';
import { SECOND } from '../model/time.js';
import { withHeartbeat } from './heartbeat.js';
import { recover, salvage } from './recover.js';
import { seal } from './seal.js';

const READ_EVENTS = 5000;
const READ_STEPS = 200;

export function engineActivities(link: Link): EngineActivities {
  return {
    deliver: (groups) => withHeartbeat(() => deliver(link, groups)),
    seal: (request) => withHeartbeat(() => seal(link, request, caller().runId)),
    readSegments: (request) => readSegments(link, request),
    awaitRun: (workflowId) => withHeartbeat(() => awaitRun(link, workflowId)),
    recover: ({ runId, reset }) => withHeartbeat(() => recover(link, { ...caller(), runId }, reset)),
    salvage: (from) => withHeartbeat(() => salvage(link, caller().workflowId, from)),
  };
}

function caller(): { workflowId: string; runId: string; type: string } {
  const { workflowExecution, workflowType } = activityInfo();
  return {
    workflowId: workflowExecution?.workflowId ?? '',
    runId: workflowExecution?.runId ?? '',
    type: workflowType ?? '',
  };
}

async function deliver(link: Link, groups: DeliveryGroup[]): Promise<[string, string][]> {
  const failures: [string, string][] = [];
  await pMap(
    groups.flatMap(({ delivery, dags }) => dags.map((dag) => ({ dag, delivery }))),
    ({ dag, delivery }) =>
      link.signal(dagWorkflowId(dag), SIGNAL.deliver, delivery, 3 * SECOND).catch((error: unknown) => {
        failures.push([dag, isGone(error) ? 'its workflow is stopped; deploy it again' : messageOf(error)]);
      }),
    { concurrency: 8 },
  );
  return failures;
}

async function readSegments(
  link: Link,
  { log, cuts, ...span }: ReadRequest,
): Promise<{ segments: Segment[]; to: number }> {
  const entries: Entry[] = [];
  let [steps, stepEnd] = [0, 0];
  for await (const { id, seq, at, step } of new LogReader(link, log).read(span)) {
    const isFull = entries.length >= READ_EVENTS || steps >= READ_STEPS;
    if (isFull && seq > stepEnd) return { segments: toSegments(entries, span.epoch, cuts), to: seq - 1 };
    if (step) [steps, stepEnd] = [steps + Math.ceil(step.logs.length / 100), seq + step.size - 1];
    entries.push({ id, seq, at, step });
  }
  return { segments: toSegments(entries, span.epoch, cuts), to: span.to };
}

/** Waits for a run whose handle was lost at continue-as-new. */
async function awaitRun(link: Link, workflowId: string): Promise<RunEnding> {
  const handle = link.client.workflow.getHandle(workflowId);
  for (;;) {
    const info = await unlessGone(link.call(() => handle.describe()));
    const state = info ? summarise(info).state : 'terminated';
    if (state !== 'running') return state;
    // How it ended is read above; here only the wait matters.
    await link.connection.withAbortSignal(cancellationSignal(), () => handle.result()).catch(() => {});
    cancellationSignal().throwIfAborted();
  }
}
