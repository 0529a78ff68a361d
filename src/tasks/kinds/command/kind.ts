import type { TaskOptions } from '../../../define/tasks/options.js';
import type { Declared, Dynamic, Mappable, Needs } from '../../../define/tasks/task.js';
import { invalid } from '../../../model/base/errors.js';
import type { Json } from '../../../model/base/json.js';
import { type Env, type EnvSettings, plainEnv, toEnv, toWords } from '../env.js';
import { flag, text, toExitCodes, withDefault } from '../fields.js';
import type { Kind } from '../kind.js';

export interface CommandOptions<N extends Needs = [], M extends Mappable = undefined, Params = unknown>
  extends TaskOptions<N, M> {
  /** The program and its arguments. No shell reads them. */
  run: Dynamic<readonly string[], N, M, Params>;
  /** Added to the worker's environment. A connection gives its URL, and undefined removes a variable. */
  env?: Dynamic<Env, N, M, Params>;
  /** Relative to the folder of the definitions file, which is the default. */
  cwd?: string;
  /** Exit codes that end the task as skipped. */
  skipExitCodes?: readonly number[];
  /** False leaves `TIDEGATE_EVENTS` empty, so that the run's events are not read. */
  events?: boolean;
}

export interface CommandSettings {
  run: string[];
  env: EnvSettings;
  cwd: string;
  skipExitCodes: number[];
  events: boolean;
}

/** In `env`, null removes a variable. `params` are the run's, as the DAG's schema leaves them. */
export type PlainCommand = Omit<CommandSettings, 'env'> & { env: Record<string, string | null>; params: Json };

export const command: Kind<CommandSettings, PlainCommand> = {
  fields: {
    run: toArguments,
    env: withDefault(toEnv, {}),
    cwd: withDefault(text(4096), '.'),
    skipExitCodes: withDefault(toExitCodes, []),
    events: withDefault(flag, true),
  },
  dynamic: ['run', 'env'],
  async plain(settings, _options, { params }) {
    return { ...settings, env: await plainEnv(settings.env), params: params as Json };
  },
};

// An argument may hold a secret, so no error here shows a string.

function toArguments(value: unknown): string[] {
  if (typeof value === 'string') {
    throw invalid(
      `run must be a list of arguments, as in ['dbt', 'build'], and not one string. For a shell, write ['sh', '-c', script].`,
    );
  }
  if (!Array.isArray(value) || !value[0])
    throw invalid(`run must be a list that begins with a program, as in ['python3', 'job.py'].`);
  return toWords(value, 'run');
}

declare module '../../../define/tasks/builder.js' {
  interface DagBuilder<Params> {
    /**
     * A program, such as a Python script or dbt. Its result is what it writes to `TIDEGATE_OUTPUT`.
     *
     * @example
     * d.command('models', { run: ['dbt', 'build'], cwd: 'warehouse' });
     */
    command<Result = Json, N extends Needs = [], M extends Mappable = undefined>(
      id: string,
      options: CommandOptions<N, M, Params>,
    ): Declared<Result, M>;
  }
}
