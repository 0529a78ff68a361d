import type { StateStorage } from '../../client/assets/state-methods.js';
import { toValue } from '../../core/base/state-values.js';
import type { Write } from '../../core/runs/emissions.js';
import { datesOf } from '../../core/time/run-dates.js';
import { clip } from '../../model/base/errors.js';
import { runWorkflowId } from '../../model/base/ids.js';
import { type Json, toJson } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { iso, isoOrNull } from '../../model/base/time.js';
import type { LogRef } from '../../model/dags/spec.js';
import {
  type Deferred,
  type DeferredAction,
  type NumberTypes,
  ownKey,
  type Skipped,
  type Succeeded,
  type TaskInput,
  type Verdict,
} from '../../model/runs/attempt.js';
import type { RemoteProgress } from '../../model/runs/remote.js';
import type { Emission } from '../../model/runs/run.js';
import { traitsOf } from '../../model/runs/task-kinds.js';
import { attemptId, instanceId, type TaskSpec } from '../../model/runs/task-spec.js';
import type { Address } from '../../model/runs/waiting.js';
import type { Kind } from '../kinds/kind.js';
import type { LogWriter } from '../logs/attempt-log.js';
import type { Job } from '../processes/job.js';
import type { Lane } from '../processes/processes.js';
import type { Program } from '../project-code.js';
import type { Calls, ContextData, EnvChanges } from '../protocol/calls.js';
import type { Services } from '../protocol/services.js';
import type { Scope } from '../scope.js';
import type { Backend } from './backend.js';
import { EventReads } from './event-reads.js';
import type { Code, TaskHost } from './host.js';
import { inProcess } from './jobs.js';
import { NodeReporter } from './node-reporter.js';
import { Outlets } from './outlets.js';
import { askPolicy } from './policy.js';
import { TaskStateStorage } from './task-state.js';

/** One attempt on a worker: what every kind of task works with, and the ways in which it can end. */
export class Attempt {
  readonly spec: TaskSpec;
  readonly outlets: Outlets;
  readonly state: TaskStateStorage;
  readonly events: EventReads;
  readonly signal: AbortSignal;
  /** Made when the task first reports a node. Whoever runs the attempt closes it. */
  nodes?: NodeReporter;
  /** It stands even if the task's code catches what `ctx.skip()` throws. */
  skipped?: Skipped;
  /** What the task's retry policy has made of the error that its code threw. */
  verdict?: Verdict;
  /** How the task's code has changed the environment. */
  env: EnvChanges = {};
  /** Those of what its Python function has returned. */
  numberTypes?: NumberTypes;
  /** The work that another system does for it, and how far it has followed that. */
  remote?: { ref: Json; progress: RemoteProgress };

  constructor(
    readonly host: TaskHost,
    readonly code: Code,
    readonly input: TaskInput & { shared?: boolean },
    readonly log: LogWriter,
    readonly scope: Scope,
    readonly backend: Backend,
  ) {
    this.signal = scope.signal;
    this.spec = code.dag.tasks.get(input.task) as TaskSpec;
    this.outlets = new Outlets(code.project, this.spec, input, backend, (text) => this.log.masks.text(text));
    this.state = new TaskStateStorage(backend, input);
    this.events = new EventReads(backend, input.run, code.dag.spec);
  }

  /** Where a reply reaches this attempt. */
  get address(): Address {
    const { run, task, index, attempt } = this.input;
    return { run: runWorkflowId(run.dag, run.id), token: attemptId(instanceId(task, index), attempt) };
  }

  get context(): ContextData {
    const { run, task, index, item, attempt, key } = this.input;
    const { logicalDate, interval, ds } = datesOf(this.code.dag.spec, run);
    return {
      dagId: run.dag,
      runId: run.id,
      taskId: task,
      attempt,
      idempotencyKey: key ?? ownKey(run, instanceId(task, index)),
      rerunOf: run.rerun?.of ?? null,
      item,
      index: index ?? null,
      logicalDate: isoOrNull(logicalDate),
      interval: interval && { start: iso(interval.start), end: iso(interval.end) },
      ds,
      partition: run.partition ?? null,
      params: run.params ?? {},
      missing: run.missing ?? [],
      late: run.late === true,
      changed: [...new Set(run.taken.map(({ uri }) => uri))],
    };
  }

  /** Has a process work out the options of the task's kind, some of which may be functions. */
  async workOutOptions<Settings, Plain>(_kind: Kind<Settings, Plain>): Promise<Plain> {
    const settings = await this.callTask('options');
    if (this.skipped) throw new Error('the task skipped itself');
    return settings as Plain;
  }

  /** Runs `work` with a process that has the task's code: the definitions file, or else that of `other`. */
  inProcess<T>(
    work: (job: Job) => Promise<T>,
    memory?: number,
    other?: { program: Program; services: Services },
  ): Promise<T> {
    const { host, log, scope, lane, code } = this;
    const services = (): Services => ({ ...this.services(), ...other?.services });
    return inProcess(
      { host, log, memory, lane, services, project: code.project, program: other?.program },
      scope,
      work,
    );
  }

  /** For events that were not emitted in TypeScript. A schema's refinements are code, which the worker cannot run. */
  async checkExtras(writes: Write[] = this.outlets.writes): Promise<void> {
    const events = writes.flatMap(({ asset: { log }, event: { extra } }) =>
      this.code.project.logs.get(log)?.schema ? [{ log, extra }] : [],
    );
    if (events.length > 0) await this.inProcess((job) => job.call('checkExtras', { dag: this.input.run.dag, events }));
  }

  /** `ctx.publish`, for a language that has the names of assets. */
  publishNamed(name: unknown, event: Record<string, unknown>): Promise<void> {
    return this.outlets.publish({ asset: this.outlets.outlet('asset', name), event }, (write) =>
      this.checkExtras([write]),
    );
  }

  skip(reason: string | undefined): Skipped {
    this.skipped = {
      state: 'skipped',
      reason: reason === undefined ? undefined : clip(this.log.masks.text(reason), 500),
    };
    return this.skipped;
  }

  async succeed(returned: unknown): Promise<Succeeded> {
    const result = returned === undefined ? undefined : toJson(returned, 'its result', LIMITS.resultBytes);
    return { state: 'success', result, numberTypes: this.numberTypes, emissions: await this.emissions() };
  }

  async defer(action: DeferredAction): Promise<Deferred> {
    const shown = action.type === 'reply' ? { ...action, what: this.log.masks.text(action.what) } : action;
    return { state: 'deferred', errand: shown, emissions: await this.emissions() };
  }

  private get lane(): Lane {
    const { spec, input } = this;
    if (spec.memory !== undefined) return 'task';
    if (!traitsOf(spec).takesSlot) return 'check';
    // A later attempt runs alone, so that a task which brings a shared process down is found out.
    return spec.shareProcess && input.attempt === 1 ? 'shared' : 'task';
  }

  /** Calls the task's TypeScript, with its context. */
  callTask<Name extends 'body' | 'options' | 'python'>(method: Name): Promise<ReturnType<Calls[Name]>> {
    const { input, spec, context } = this;
    const name = { dag: input.run.dag, task: input.task };
    const { cause, rerun } = input.run;
    const origin = { cause, isFullRerun: rerun !== undefined && !(rerun.failed || rerun.task || rerun.mark) };
    const start = { ...name, shape: spec.shape, context, origin, results: input.args, counts: this.events.counts() };
    const call = async (job: Job): Promise<ReturnType<Calls[Name]>> => {
      this.env = job.env;
      try {
        return await job.call(method, start);
      } catch (error) {
        // Only that process has the error itself. A shared check fails for several tasks, each with a policy of its own.
        if (spec.hasPolicy && job.isLive && !this.skipped && !input.shared) {
          this.scope.stopClock();
          this.verdict = await askPolicy(job, { ...name, attempt: input.attempt }, this.log);
        }
        throw error;
      }
    };
    return this.inProcess(call, method === 'body' ? spec.memory : undefined);
  }

  private services(): Services {
    const storage = (asset: LogRef | undefined): StateStorage => (asset ? this.backend.assetState(asset) : this.state);
    return {
      ...this.events.services(),
      ...this.backend.pdb?.services,
      emit: (write) => this.outlets.emit(write),
      isFailing: async ({ asset }) => {
        const { partition } = this.input.run;
        const failures = await this.backend.failures(asset.log);
        return failures.some((each) => !partition || each.untracked || (each.partition ?? partition) === partition);
      },
      runCounts: () => this.backend.runCounts(),
      publish: (write) => this.outlets.publish(write).then(() => null),
      skip: ({ reason }) => void this.skip(reason),
      nodes: ({ nodes }) => {
        // A sensor's later checks belong to its poll, which shows no nodes.
        if (this.input.shared === undefined) this.nodes ??= new NodeReporter(this.backend.nodes, this.input, this.log);
        this.nodes?.report(nodes);
      },
      readState: async ({ asset }) => storage(asset).read(),
      writeState: async ({ asset, write }) =>
        storage(asset).write({ ...write, value: toValue(write.key, write.value) }),
    };
  }

  private emissions(): Promise<Emission[]> {
    return this.outlets.emissions();
  }
}
