import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { BUNDLE_PATH } from '../../dist/workers/workflow-worker.js';
import { progress } from './progress.js';

/**
 * Replays every history. One that fails would have stopped its workflow for good, had a worker needed to load it.
 * @param {import('@temporalio/client').Client} temporal
 */
export async function replayAll(temporal) {
  Runtime.install({
    logger: new DefaultLogger('ERROR', () => {}),
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: 'OFF' } },
  });
  const options = { workflowBundle: { codePath: BUNDLE_PATH } };
  const result = { replayed: 0, failures: [] };
  for await (const { workflowId, runId, error } of Worker.runReplayHistories(options, historiesOf(temporal))) {
    if (++result.replayed % 500 === 0) progress(`${result.replayed} histories replayed`);
    if (error) result.failures.push(`the history of ${workflowId} (${runId}) does not replay: ${error.message}`);
  }
  return result;
}

async function* historiesOf(temporal) {
  for await (const each of temporal.workflow.list({ query: "WorkflowType != 'tidegatePage'" }).intoHistories()) {
    const has = (test) => each.history.events.some(test);
    // The replayer gives a run that a reset made the id of the original, so it could not tell that it was reset.
    const wasReset = has((event) => event.workflowTaskFailedEventAttributes?.newRunId);
    if (has((event) => event.workflowTaskCompletedEventAttributes) && !wasReset) yield each;
  }
}
