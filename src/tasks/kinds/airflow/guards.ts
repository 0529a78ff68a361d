import { type DagRun, type DagStatus, isActive } from '../../../airflow/client/dag-runs.js';
import { invalid, show } from '../../../model/base/errors.js';
import { canonical, isRecord } from '../../../model/base/json.js';
import type { Request } from './request.js';

// Whether Airflow would run what a task asks for, and would run it once.

/** Why Airflow would leave a run of the DAG waiting, as words that follow the DAG's name. */
export function obstacleOf(status: DagStatus | undefined): { is: string; remedy: string } | undefined {
  if (!status) return { is: 'does not exist', remedy: 'Check its id, and that the user may read it.' };
  if (status.hasImportErrors) return { is: 'has import errors', remedy: "Airflow's web UI shows them." };
  if (status.isStale) return { is: 'is no longer in its file', remedy: 'Restore it, or fix the errors of that file.' };
  if (!status.isPaused) return undefined;
  const remedy = status.schedule ? 'Give it schedule=None, and then unpause it.' : 'Unpause it in Airflow.';
  return { is: 'is paused', remedy: `Airflow runs nothing of a paused DAG. ${remedy}` };
}

/**
 * What to do about the run that has the logical date already. Clearing keeps its tries, but also its conf and its
 * interval, so a run that differs in those is kept as it is, and another is made beside it.
 */
export function wayAround(
  existing: DagRun,
  { logicalDate, interval, conf }: Request,
  mayRepeatAny: boolean,
  link: string,
): 'clear' | 'beside' {
  const { tidegate: found, ...params } = existing.conf ?? {};
  const origin = isRecord(found) ? found : {};
  const { tidegate: own, ...wanted } = conf;
  const isOwn = origin.dag === own.dag && origin.task === own.task;
  const isSibling = origin.dag === own.dag && !isOwn;
  const fact = `Airflow has a run for the logical date ${logicalDate} already, and allows only one`;
  if (isSibling && (!mayRepeatAny || isActive(existing)))
    throw invalid(`${fact}. Task ${show(origin.task)} started it. Give both tasks "logicalDate: null". See ${link}`);
  if (isActive(existing)) throw invalid(`${fact}. It is ${existing.state}. Wait for its end, or stop it. See ${link}`);
  if (!isOwn && !mayRepeatAny) {
    throw invalid(
      `${fact}. Its state is ${existing.state}. If it will do, mark this task as a success. To run the date again, give the task "existingRun: 'repeat'". See ${link}`,
    );
  }
  const times = (...instants: (string | null | undefined)[]): string =>
    instants.map((at) => Date.parse(at ?? '')).join();
  const isSame =
    canonical([params, origin.events ?? []]) === canonical([wanted, own.events ?? []]) &&
    (!interval ||
      times(interval.start, interval.end) === times(existing.data_interval_start, existing.data_interval_end));
  return isSame ? 'clear' : 'beside';
}
