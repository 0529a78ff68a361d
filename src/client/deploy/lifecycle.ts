import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { LONG_TASK_TIMEOUT } from '../../core/base/task-timeout.js';
import { escapeMarkdown } from '../../core/base/words.js';
import { dagWorkflowId, ENGINE_QUEUE, poolWorkflowId, watcherId } from '../../model/base/ids.js';
import { RULES } from '../../model/base/rules.js';
import { labelOf, withoutDocs } from '../../model/dags/spec.js';
import { type Deployment, type Generation, type LogConfig, SIGNAL, WORKFLOW } from '../../model/engine/messages.js';
import type { PoolConfig } from '../../model/runs/waiting.js';
import type { WatcherConfig, WatcherRef } from '../../model/watchers/watcher.js';
import { isOpenStatus, type TemporalConnection } from '../../temporal/connection.js';
import { isGone } from '../../temporal/errors.js';

/** Nothing is known yet of a new workflow's traffic. The later generations of a log or a DAG may take a shorter one. */
export const TASK_TIMEOUT = LONG_TASK_TIMEOUT;

/** `restored`: it had been stopped, and takes over the state of its last run. */
export type StartOutcome = 'running' | 'created' | 'restored';

interface EnsureOptions {
  turns?: number;
  /** Saves a call: it is started with no look first, in a way that fails if its id has ever been used. */
  seemsNew?: boolean;
}

interface Target {
  workflowId: string;
  type: string;
  /** The signal that carries `first` to a workflow that is running already. */
  signal: string;
  first: unknown;
  summary: string;
}

export function ensureLog(
  temporal: TemporalConnection,
  config: LogConfig,
  options?: EnsureOptions,
): Promise<StartOutcome> {
  const { spec } = config;
  const summary = `Log of ${labelOf(spec)}`;
  return ensure(
    temporal,
    { workflowId: spec.log, type: WORKFLOW.log, signal: SIGNAL.configure, first: config, summary },
    options,
  );
}

export function ensureDag(
  temporal: TemporalConnection,
  deployment: Deployment,
  options?: EnsureOptions,
): Promise<StartOutcome> {
  const { id, description } = deployment.spec;
  const first = { ...deployment, spec: withoutDocs(deployment.spec) };
  const target = { workflowId: dagWorkflowId(id), type: WORKFLOW.dag, signal: SIGNAL.deploy, first };
  return ensure(temporal, { ...target, summary: description ?? `DAG ${id}` }, options);
}

export function ensurePool(temporal: TemporalConnection, config: PoolConfig, turns?: number): Promise<StartOutcome> {
  const target = {
    workflowId: poolWorkflowId(config.name),
    type: WORKFLOW.pool,
    signal: SIGNAL.configure,
    first: config,
  };
  return ensure(temporal, { ...target, summary: `Pool ${config.name}` }, { turns });
}

export function ensureWatcherState(
  temporal: TemporalConnection,
  watcher: WatcherRef,
  turns?: number,
): Promise<StartOutcome> {
  const target = { workflowId: watcherId('watched', watcher), type: WORKFLOW.watchMemory, signal: SIGNAL.configure };
  return ensure(temporal, { ...target, first: {}, summary: `What ${watcher.name} has read` }, { turns });
}

export async function ensureWatcher(
  temporal: TemporalConnection,
  config: WatcherConfig,
  turns?: number,
): Promise<StartOutcome> {
  await ensureWatcherState(temporal, config, turns);
  const target = { workflowId: watcherId('watcher', config), type: WORKFLOW.watcher, signal: SIGNAL.configure };
  return ensure(temporal, { ...target, first: config, summary: `Watcher of ${config.name}` }, { turns });
}

/** Once this returns, the workflow handles `first` before anything that is sent to it later. */
async function ensure(
  temporal: TemporalConnection,
  target: Target,
  { turns, seemsNew = false }: EnsureOptions = {},
): Promise<StartOutcome> {
  const { workflowId, type, signal, first, summary } = target;
  const { workflow } = temporal.client;
  for (let isBlind = seemsNew; ; isBlind = false) {
    const last = isBlind ? undefined : await temporal.describe(workflowId);
    try {
      if (isOpenStatus(last?.status.name)) {
        await temporal.signal(workflowId, signal, first);
        return 'running';
      }
      const recover = last && last.status.name !== 'COMPLETED' ? { runId: last.runId, reset: false } : undefined;
      const generation: Generation<never, unknown> = { rules: RULES, first, recover, turns };
      const staticSummary = escapeMarkdown(summary, 80);
      await temporal.call(() =>
        workflow.start(type, {
          workflowId,
          taskQueue: ENGINE_QUEUE,
          args: [generation],
          staticSummary,
          ...(isBlind && { workflowIdReusePolicy: 'REJECT_DUPLICATE' }),
          workflowTaskTimeout: TASK_TIMEOUT,
        }),
      );
      return recover ? 'restored' : 'created';
    } catch (error) {
      // Another caller has started it, or it has just closed: look again.
      if (!(error instanceof WorkflowExecutionAlreadyStartedError) && !isGone(error)) throw error;
    }
  }
}
