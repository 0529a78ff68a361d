import { ApplicationFailure, Context } from '@temporalio/activity';
import { projectIn } from '../../core/catalog/fold.js';
import { messageOf, show } from '../../model/base/errors.js';
import type { LogId } from '../../model/base/ids.js';
import { withoutPassword } from '../../model/base/password.js';
import { SECOND } from '../../model/base/time.js';
import type { WatchActivities } from '../../model/engine/activities.js';
import type { LogLevel } from '../../model/runs/task-log.js';
import type { Pulse, WatcherConfig } from '../../model/watchers/watcher.js';
import type { WorkerHost } from '../../tasks/attempts/host.js';
import { inProcess, type JobLog, type JobSetting } from '../../tasks/attempts/jobs.js';
import type { ProjectCode } from '../../tasks/project-code.js';
import { untilStopped } from '../../tasks/scope.js';
import { masksFor } from '../../tasks/secrets/masks.js';
import { type IntakeCounts, MessageIntake, type WatchHost } from '../../watchers/loop/intake.js';
import { watch } from '../../watchers/loop/loop.js';
import { watchedLogs } from '../../watchers/loop/watched-logs.js';
import { notOlder, OlderCode } from '../base/code.js';
import { withHeartbeat } from '../base/heartbeat.js';
import { withPulse } from './pulse.js';

const ORPHAN_CHECK = 30 * SECOND;

/** Told of the watchers that this worker owns. */
export interface WatchObserver {
  /** `pulse` is updated in place. It returns what to call when the ownership ends. */
  owning(name: string, pulse: Pulse): () => void;
  taken(name: string, taken: IntakeCounts): void;
}

export function watchActivities(host: WorkerHost, observer?: WatchObserver): WatchActivities {
  return {
    watch(config, startedAt) {
      const last = Context.current().info.heartbeatDetails as Partial<Pulse> | undefined;
      const pulse: Pulse = {
        messages: 0,
        passedOver: 0,
        ...last,
        state: 'connecting',
        since: Date.now(),
        error: undefined,
      };
      return withPulse(host.temporal, pulse, () => own(host, config, startedAt, pulse, observer));
    },
    replay: (config, seqs) =>
      withHeartbeat(async () => {
        const own = await hostFor(host, config, Context.current().cancellationSignal);
        return own.withCode((call) => new MessageIntake(own, call).replay(seqs));
      }),
  };
}

async function own(
  host: WorkerHost,
  config: WatcherConfig,
  startedAt: number,
  pulse: Pulse,
  observer: WatchObserver | undefined,
): Promise<void> {
  const { cancellationSignal, info } = Context.current();
  const orphaned = new AbortController();
  const owner = await hostFor(host, config, AbortSignal.any([cancellationSignal, orphaned.signal]));
  // A deploy that breaks off can remove a watcher from the catalog, and never tell it.
  const check = setInterval(async () => {
    const catalog = (await host.store.current().catch(() => undefined))?.catalog;
    const project = catalog && projectIn(catalog, config.project);
    if (project && !project.watchers?.some(({ name }) => name === config.name)) orphaned.abort();
  }, ORPHAN_CHECK);
  const release = observer?.owning(config.name, pulse);
  try {
    await watch({
      ...owner,
      pulse,
      term: [startedAt, info.attempt],
      onTaken: (taken) => observer?.taken(config.name, taken),
    });
  } finally {
    clearInterval(check);
    release?.();
    Context.current().heartbeat(pulse);
  }
  cancellationSignal.throwIfAborted();
}

/**
 * The deployed version if this worker has it, or else a later one. Older code would acknowledge messages under an old
 * map, and code that lacks one of the deployed assets would do so without giving that asset its events.
 */
async function hostFor(host: WorkerHost, config: WatcherConfig, signal: AbortSignal): Promise<WatchHost> {
  const { name, version, logs } = config;
  const logsIn = ({ spec }: ProjectCode): LogId[] => spec.watchers.find((each) => each.name === name)?.logs ?? [];
  const fits = (project: ProjectCode): boolean => logs.every((log) => logsIn(project).includes(log));
  const exact = version === undefined ? undefined : await host.code.load(version).catch(() => undefined);
  let usable = exact && fits(exact) ? [exact] : undefined;
  if (version !== undefined) {
    usable ??= await notOlder(host, version).catch((error: unknown) => {
      throw error instanceof OlderCode ? noCode(`it waits for ${error.message}`) : error;
    });
  }
  const project = (usable ?? host.code.loaded()).find(fits);
  if (!project)
    throw noCode(`no worker has the watcher ${show(name)} with all of its assets. Start one with the deployed file.`);
  const masks = masksFor(host);
  const logger = host.logger.child({ watcher: name });
  const describe = (error: unknown): string => withoutPassword(masks.text(messageOf(error)));
  const log = (level: LogLevel, message: string): void => logger[level]('%s', `watcher ${name}: ${message}`);
  const lines: JobLog = {
    masks,
    backlog: undefined,
    print: (line) => log('info', describe(line)),
    write: (level, message) => log(level, describe(message)),
  };
  const own = watchedLogs({ temporal: host.temporal, config, signal });
  const services: JobSetting['services'] = () => ({
    logEpoch: (params) => own.epochOf(params.log),
    logAfter: (params) => own.after(params.log, params.place),
    logCounts: own.counts,
  });
  const setting: JobSetting = { host, project, lane: 'watcher', log: lines, services };
  return {
    ...{ temporal: host.temporal, store: host.store, config, signal, describe, log },
    targets: new Map(logsIn(project).map((id) => [id, { log: id, uri: project.logs.get(id)?.uri as string }])),
    withCode: (work) =>
      untilStopped({ signal, overdue: new AbortController().signal }, undefined, (scope) =>
        inProcess(setting, scope, (job) => work((method, params) => job.call(method, params as never) as never)),
      ),
  };
}

/** Leaves the watcher to another worker. `status` shows the message meanwhile. */
function noCode(message: string): Error {
  return Object.assign(ApplicationFailure.create({ message, type: 'NoCode', nextRetryDelay: '2s' }), { stack: '' });
}
