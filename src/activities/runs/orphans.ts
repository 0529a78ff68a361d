import { messageOf } from '../../model/base/errors.js';
import { MINUTE } from '../../model/base/time.js';
import type { RemoteRecord } from '../../model/runs/remote.js';
import { Attempt } from '../../tasks/attempts/attempt.js';
import type { WorkerHost } from '../../tasks/attempts/host.js';
import { perform } from '../../tasks/attempts/perform.js';
import { untilStopped } from '../../tasks/scope.js';

/** A run that was terminated or reset cannot order a stop, so the attempt that was following its remote work does. */
export async function stopIfOrphaned({ temporal }: WorkerHost, attempt: Attempt): Promise<void> {
  const { host, code, log, backend, remote } = attempt;
  if (!remote || remote.progress.isOver) return;
  try {
    if ((await temporal.describe(attempt.address.run))?.status.name === 'RUNNING') return;
    const input = { ...attempt.input, remote: { ref: remote.ref } as RemoteRecord, stopsRemote: true as const };
    const signal = AbortSignal.timeout(MINUTE);
    await untilStopped({ signal, overdue: signal }, undefined, (scope) =>
      perform(new Attempt(host, code, input, log, scope, backend)),
    );
    log.write('info', 'its run has ended, so its work was stopped');
  } catch (error) {
    log.write('error', `its work may still be running: ${messageOf(error)}`);
  }
}
