import { ApplicationFailure, cancellationSignal } from '@temporalio/activity';
import { withoutSecrets } from '../define/notify.js';
import type { AlertInput } from '../model/alert.js';
import { clip, messageOf, show, TidegateError } from '../model/errors.js';
import { MINUTE } from '../model/time.js';
import { withHeartbeat } from './heartbeat.js';
import type { TaskHost } from './task.js';

/** Calls one notifier. Its error is stored in a history, so only a cleaned message leaves the worker. */
export async function notify(host: TaskHost, { alert, rule, index }: AlertInput, position: number): Promise<void> {
  const logger = host.logger.child({ dag: alert.dag, alert: alert.id });
  const notifier = host.dagWith(alert.dag, (dag) => dag.notifiers[rule][index]?.[position])?.notifiers[rule][index]?.[
    position
  ];
  const signal = AbortSignal.any([cancellationSignal(), AbortSignal.timeout(MINUTE)]);
  const aborted = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  aborted.catch(() => {});
  try {
    if (!notifier)
      throw new Error(`no worker has ${rule}[${index}] of dag ${show(alert.dag)}. Start one with the deployed file.`);
    await withHeartbeat(() => Promise.race([notifier(alert, { signal }), aborted]));
    logger.warn(`alert: ${alert.message}`);
  } catch (error) {
    const message = `notifier ${position + 1} of ${rule}[${index}] failed: ${clip(withoutSecrets(messageOf(error)), 300)}`;
    logger.error(message);
    const failure = ApplicationFailure.create({
      message,
      type: 'NotifierFailed',
      nonRetryable: error instanceof TidegateError && error.code === 'invalid',
    });
    failure.stack = '';
    throw failure;
  }
}
