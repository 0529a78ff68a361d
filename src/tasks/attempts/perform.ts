import type { TaskOutput } from '../../model/runs/attempt.js';
import { DEFAULT_KIND, TASK_KIND_NAMES, type TaskKind } from '../../model/runs/task-kinds.js';
import type { Attempt } from './attempt.js';

type Perform = (attempt: Attempt) => Promise<TaskOutput>;

const performers = new Map<TaskKind, Perform>();
for (const kind of TASK_KIND_NAMES) {
  performers.set(kind, (await import(/* @vite-ignore */ `../kinds/${kind}/perform.js`)).perform);
}

/** Does the part of an attempt that needs the task's code, as the task's kind has it done. */
export function perform(attempt: Attempt): Promise<TaskOutput> {
  return (performers.get(attempt.spec.kind ?? DEFAULT_KIND) as Perform)(attempt);
}
