import { hash } from '../../model/base/json.js';

/** Everything that a task creates has this label. Its value is the hash of the task's key. */
export const KEY_LABEL = 'tidegate/key';

/** The container that runs the task. Any other is a sidecar. */
export const MAIN = 'main';

/** A Job's name becomes a label, which has 63 characters, and its pod's name adds 6. */
const LONGEST_NAME = 57;
const HASH_LENGTH = 16;

export interface Owner {
  dagId: string;
  runId: string;
  taskId: string;
  /** The same for as long as the same work is meant. */
  key: string;
}

export function keyHash(key: string): string {
  return hash(key, HASH_LENGTH);
}

/** A name that any kind of object may have. It begins with what people can read of `words`. */
export function nameFor(words: string, key: string): string {
  const plain = words.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  const start = plain.replace(/^[^a-z]+/, '').slice(0, LONGEST_NAME - HASH_LENGTH - 1);
  return `${start.replace(/-$/, '') || 'task'}-${keyHash(key)}`;
}

/** Labels are for selecting, and hold only some characters. The annotations have the exact ids. */
export function marksOf({
  dagId,
  runId,
  taskId,
  key,
}: Owner): Record<'labels' | 'annotations', Record<string, string>> {
  const label = (id: string): string =>
    id
      .replace(/[^\w.-]+/g, '-')
      .slice(0, 63)
      .replace(/^[_.-]+|[_.-]+$/g, '');
  return {
    labels: { [KEY_LABEL]: keyHash(key), 'tidegate/dag': label(dagId), 'tidegate/task': label(taskId) },
    annotations: { 'tidegate/dag': dagId, 'tidegate/run': runId, 'tidegate/task': taskId },
  };
}
