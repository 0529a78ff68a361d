import type { Connection } from '../../define/secrets.js';
import type { Attempt } from '../attempts/attempt.js';
import { environmentWith } from '../project-code.js';
import { secretServices } from '../secrets/reader.js';

/** `ctx.connection`, for code in the worker. It takes a task process only to ask the project's `secrets()`. */
export async function readConnection(attempt: Attempt, name: string): Promise<Connection> {
  const { project } = attempt.code;
  const { connection } = secretServices(
    {
      hooked: project.outline.secrets,
      askHook: (kind, asked) => attempt.inProcess((job) => job.call('secret', { kind, name: asked })),
      env: () => environmentWith(project.env),
    },
    attempt.log.masks,
  );
  return connection({ name });
}
