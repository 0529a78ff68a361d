import pMap from 'p-map';
import { Publisher } from '../client/publisher.js';
import type { RunActivities } from '../model/activities.js';
import { TidegateError } from '../model/errors.js';
import { SIGNAL } from '../model/messages.js';
import type { Emission, TaskInput, TaskOutput } from '../model/run.js';
import { notify } from './notify.js';
import { runTask, type TaskHost } from './task.js';

/** The activities of a project's queue. `default` gets every task, whose ids are the activity types. */
export function projectActivities(host: TaskHost): RunActivities & { default(input: TaskInput): Promise<TaskOutput> } {
  const publisher = new Publisher(host.link, host.store);
  const emit = async ({ drafts, ...ref }: Emission): Promise<void> => {
    try {
      await publisher.send(ref, drafts);
    } catch (error) {
      if (!(error instanceof TidegateError) || error.code !== 'invalid') throw error;
      // The schema has changed since the task checked it. As a signal, each bad event becomes a visible reject.
      await host.link.signal(ref.log, SIGNAL.publish, drafts);
    }
  };
  return {
    default: (input) => runTask(host, input),
    'tidegate:notify': (input, position) => notify(host, input, position),
    'tidegate:emit': async (emissions) => void (await pMap(emissions, emit, { concurrency: 8 })),
  };
}
