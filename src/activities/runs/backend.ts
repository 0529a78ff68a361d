import { LogReader } from '../../client/assets/log-reader.js';
import { Publisher } from '../../client/assets/publisher.js';
import { assetStorage } from '../../client/assets/state.js';
import { DagHandle } from '../../client/dags/dag.js';
import { escapeMarkdown } from '../../core/base/words.js';
import type { SensorStart } from '../../core/runs/sensor.js';
import type { AssetDescription } from '../../model/assets/views.js';
import { projectQueue } from '../../model/base/ids.js';
import { RULES } from '../../model/base/rules.js';
import { SECOND } from '../../model/base/time.js';
import type { LogRef } from '../../model/dags/spec.js';
import { type Generation, QUERY, SIGNAL, UPDATE, WORKFLOW } from '../../model/engine/messages.js';
import type { TaskInput } from '../../model/runs/attempt.js';
import type { NodeUse } from '../../model/runs/nodes.js';
import type { Backend, RemoteBackend } from '../../tasks/attempts/backend.js';
import type { WorkerHost } from '../../tasks/attempts/host.js';
import { throughOutages, unlessGone } from '../../temporal/connection.js';

/**
 * What an attempt needs from Temporal. An outage is no failure of the task, so each call waits until `signal` aborts.
 *
 * `keeper` is the workflow that began the activity. Each write of the task's state is a signal to it, and it hands the
 * last one on. For a sensor's check that is its poll, so days of writes add nothing to the run's history.
 */
export function temporalBackend(
  { temporal, store }: WorkerHost,
  { project, task, run }: TaskInput,
  keeper: string,
  signal: AbortSignal,
  heartbeat: RemoteBackend['heartbeat'],
): Backend {
  const queue = projectQueue(project);
  const publisher = new Publisher(temporal, store);
  const patiently = <T>(work: () => Promise<T>): Promise<T> => throughOutages(signal, work);
  return {
    reader: (log) => new LogReader(temporal, log, signal),
    failures: (log) =>
      patiently(async () => (await unlessGone(temporal.ask<AssetDescription>(log, QUERY.status)))?.failing ?? []),
    async runCounts() {
      const { runs, why } = await patiently(() => new DagHandle(temporal, store, run.dag).describe());
      return { ended: Object.values(runs).reduce((sum, count) => sum + count, 0), active: why.active.length };
    },
    assetState: (asset) => assetStorage(temporal, store, { ...asset, spec: asset } as LogRef, signal),
    publish: ({ drafts, ...ref }) => patiently(async () => void (await publisher.send(ref, drafts))),
    saveTaskState: async (state) => void (await patiently(() => temporal.signal(keeper, SIGNAL.remember, state))),
    writeAllowance: () => patiently(() => temporal.ask<number>(keeper, QUERY.writes, null, { queue })),
    nodes: {
      use: () => temporal.ask<NodeUse>(keeper, QUERY.nodeUse, null, { queue, timeout: 2 * SECOND }),
      send: (batch, until) => throughOutages(until, () => temporal.signal(keeper, SIGNAL.nodes, batch)),
    },
    remote: {
      heartbeat,
      tell: (news) => patiently(() => temporal.signal(keeper, SIGNAL.remote, news)),
    },
    checkDeployed: (check) => patiently(() => store.using(check)),
    listen: (log, request) => patiently(() => temporal.update<boolean>(log, UPDATE.listen, request)),
    async joinPoll(workflowId, first, request) {
      const start = (): Promise<unknown> =>
        temporal.client.workflow.signalWithStart(WORKFLOW.sensor, {
          workflowId,
          taskQueue: queue,
          args: [{ rules: RULES, first } satisfies Generation<never, SensorStart>],
          signal: SIGNAL.join,
          signalArgs: [request],
          staticSummary: escapeMarkdown(`Poll of ${task} in ${run.dag}`, 80),
        });
      await patiently(() => temporal.call(start));
    },
    async trigger(dag, options) {
      const target = new DagHandle(temporal, store, dag);
      await patiently(() => target.trigger(options, 'attach'));
    },
  };
}
