import pMap from 'p-map';
import { Publisher } from '../client/assets/publisher.js';
import { TidegateError } from '../model/base/errors.js';
import type { RunActivities } from '../model/engine/activities.js';
import { SIGNAL } from '../model/engine/messages.js';
import type { TaskInput, TaskOutput } from '../model/runs/attempt.js';
import type { Emission } from '../model/runs/run.js';
import type { WorkerHost } from '../tasks/attempts/host.js';
import { notifyOfAsset } from './assets/notify.js';
import { findVersion } from './base/code.js';
import { notify } from './dags/notify.js';
import { redeliver, runCallbacks } from './runs/callbacks.js';
import { askRetryPolicy, validateAnswer } from './runs/hooks.js';
import { runCheck, runTask, stopRemote } from './runs/task.js';

/** The activities of a project's queue. `default` gets every task, whose ids are the activity types. */
export function projectActivities(
  host: WorkerHost,
): RunActivities & { default(input: TaskInput): Promise<TaskOutput> } {
  const publisher = new Publisher(host.temporal, host.store);
  const emit = async ({ drafts, ...ref }: Emission): Promise<void> => {
    try {
      await publisher.send(ref, drafts);
    } catch (error) {
      if (!(error instanceof TidegateError) || error.code !== 'invalid') throw error;
      // The schema has changed since the task checked it. As a signal, each bad event becomes a visible reject.
      await host.temporal.signal(ref.log, SIGNAL.publish, drafts);
    }
  };
  return {
    default: (input) => runTask(host, input),
    'tidegate:check': (input) => runCheck(host, input),
    'tidegate:stopRemote': (input) => stopRemote(host, input),
    'tidegate:callback': (input) => runCallbacks(host, input),
    'tidegate:redeliver': (input) => redeliver(host, input),
    'tidegate:findVersion': (version) => findVersion(host, version),
    'tidegate:judge': (task, failure) => askRetryPolicy(host, task, failure),
    'tidegate:validate': (task, value) => validateAnswer(host, task, value),
    'tidegate:notify': (input, position) => notify(host, input, position),
    'tidegate:notifyOfAsset': (input, position) => notifyOfAsset(host, input, position),
    'tidegate:emit': async (emissions) => void (await pMap(emissions, emit, { concurrency: 8 })),
  };
}
