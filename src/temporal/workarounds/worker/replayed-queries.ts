import { defaultPayloadConverter } from '@temporalio/common';
import type { coresdk } from '@temporalio/proto';
import type { Worker } from '@temporalio/worker';
import { invalid, show } from '../../../model/base/errors.js';
import { codecsOf } from '../../compression.js';
import type { AskByReplay, TemporalConnection } from '../../connection.js';
import { type HistoryEvent, historyOf } from '../../history.js';
import { BundleWorker } from './patched-worker.js';

type Create = (typeof Worker)['createWorkflowCreator'];
type Creator = Awaited<ReturnType<Create>>;
type Workflow = Awaited<ReturnType<Creator['createWorkflow']>>;
type Info = Parameters<Creator['createWorkflow']>[0]['info'];
type Query = coresdk.workflow_activation.IQueryWorkflow;
type Answer = coresdk.workflow_commands.IQueryResult;

/**
 * Temporal refuses a query while a workflow task is on its third attempt, and for good if the run is terminated or reset
 * meanwhile. This answers such a query from a replay of the run's history, in a thread of this process.
 */
export function askingByReplay(temporal: TemporalConnection, codePath: string): AskByReplay {
  return async (execution, queryType, body) => {
    const all: HistoryEvent[] = [];
    for await (const event of historyOf(temporal, execution)) all.push(event);
    const events = committed(all);
    if (events.length === 0) return undefined;

    let answer: Answer | undefined;
    const taskQueue = events[0]?.workflowExecutionStartedEventAttributes?.taskQueue?.name ?? '';
    const replayer = replayerAsking(
      { ...execution, taskQueue, namespace: temporal.settings.namespace },
      { queryId: queryType, queryType, arguments: [defaultPayloadConverter.toPayload(body)] },
      (given) => {
        answer = given;
      },
    );
    const options = {
      workflowBundle: { codePath },
      dataConverter: { payloadCodecs: codecsOf(temporal.settings) },
      // A replay would otherwise run on the main thread, and keep the worker's activities from their heartbeats.
      debugMode: false,
      workflowThreadPoolSize: 1,
    };
    const what = `the history of ${show(execution.workflowId)}`;
    await replayer.runReplayHistory(options, { events }, execution.workflowId).catch((error: Error) => {
      // Temporal too calls a query invalid if the history does not fit the code.
      throw error.name === 'DeterminismViolationError' ? invalid(`${what} does not replay: ${error.message}`) : error;
    });
    const response = answer?.succeeded?.response;
    if (!response) throw new Error(`${what} gave no answer to ${show(queryType)}: ${answer?.failed?.message}`);
    return { value: defaultPayloadConverter.fromPayload(response) };
  };
}

/** Up to the last workflow task that completed, with its commands. What came later may be what made the next one fail. */
function committed(events: HistoryEvent[]): HistoryEvent[] {
  let end = events.findLastIndex((event) => event.workflowTaskCompletedEventAttributes) + 1;
  while (end > 0 && end < events.length && isCommand(events[end] as HistoryEvent)) end++;
  return events.slice(0, end);
}

function isCommand(event: HistoryEvent): boolean {
  if (event.workflowExecutionUpdateAcceptedEventAttributes || event.workflowExecutionUpdateCompletedEventAttributes)
    return true;
  return Object.values(event).some((attributes) => Number(attributes?.workflowTaskCompletedEventId) > 0);
}

/** The SDK's replay tells only whether it failed, and this is the one place from which its workflow can be reached. */
function replayerAsking(real: Partial<Info>, query: Query, onAnswer: (answer?: Answer) => void): typeof Worker {
  return class extends BundleWorker {
    protected static override async createWorkflowCreator(...given: Parameters<Create>): Promise<Creator> {
      // biome-ignore lint/complexity/noThisInStatic: the SDK's method is protected, so only `super` reaches it.
      const creator = await super.createWorkflowCreator(...given);
      return {
        // A replay makes up a queue, and takes the run's id from its first event, which is wrong for one that was reset.
        createWorkflow: async (options) =>
          askedAtEnd(await creator.createWorkflow({ ...options, info: { ...options.info, ...real } }), query, onAnswer),
        destroy: () => creator.destroy(),
      };
    }
  };
}

function askedAtEnd(workflow: Workflow, queryWorkflow: Query, onAnswer: (answer?: Answer) => void): Workflow {
  let last: Parameters<Workflow['activate']>[0] = {};
  return {
    getAndResetSinkCalls: () => workflow.getAndResetSinkCalls().then(() => []),
    async activate(activation) {
      last = activation;
      return { ...(await workflow.activate(activation)), runId: activation.runId };
    },
    async dispose() {
      const job = { variant: 'queryWorkflow' as const, queryWorkflow };
      const { successful } = await workflow.activate({ ...last, jobs: [job] });
      onAnswer(successful?.commands?.find((command) => command.respondToQuery)?.respondToQuery ?? undefined);
      await workflow.dispose();
    },
  };
}
