import { Worker } from '@temporalio/worker';
import type { TemporalConnection } from '../../connection.js';
import { encodeWorkflowFailures } from './encoded-failures.js';
import { refusingStaleWorkflows } from './stale-workflows.js';

type Create = (typeof Worker)['createWorkflowCreator'];
type Read = (typeof Worker)['getOrCreateBundle'];
type Load = Worker['createWorkflow'];
type Activate = Worker['handleActivation'];

/** By their paths. */
const bundles = new Map<string, ReturnType<Read>>();

/** How the workflow bundle is loaded and run, for live workflows and for replays alike. */
export class BundleWorker extends Worker {
  /** Reads a bundle once for all the workers of a process. The SDK compiles and runs it each time, for debuggers. */
  protected static override getOrCreateBundle(...[options, log]: Parameters<Read>): ReturnType<Read> {
    // biome-ignore lint/complexity/noThisInStatic: the SDK's method is protected, so only `super` reaches it.
    const read = (): ReturnType<Read> => super.getOrCreateBundle(options, log);
    const given = options.workflowBundle;
    if (!given || !('codePath' in given)) return read();
    const bundle = bundles.get(given.codePath) ?? read();
    bundles.set(given.codePath, bundle);
    return bundle;
  }

  /**
   * Turns off the SDK's deadlock detector, which has no public option. It is a timeout on every call into the sandbox,
   * for which Node starts a thread at half the cost of a workflow task. Its 5 seconds are also too few for a full backlog.
   */
  protected static override createWorkflowCreator(...[bundle, given, log]: Parameters<Create>): ReturnType<Create> {
    // biome-ignore lint/complexity/noThisInStatic: the SDK's method is protected, so only `super` reaches it.
    return super.createWorkflowCreator(bundle, { ...given, isolateExecutionTimeoutMs: undefined as never }, log);
  }
}

/** The SDK's worker, with the workarounds that need its protected methods. None of them adds a command to a history. */
export function patchedWorker(temporal: TemporalConnection): typeof Worker {
  const activateUnlessStale = refusingStaleWorkflows(temporal);

  return class extends BundleWorker {
    protected override async createWorkflow(...given: Parameters<Load>): ReturnType<Load> {
      const cached = await super.createWorkflow(...given);
      if (temporal.settings.codecs.length > 0) encodeWorkflowFailures(cached.workflow);
      return cached;
    }

    protected override handleActivation(...[cached, input]: Parameters<Activate>): ReturnType<Activate> {
      return activateUnlessStale(cached, input, () => super.handleActivation(cached, input));
    }
  };
}
