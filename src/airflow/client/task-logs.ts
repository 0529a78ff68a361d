import { z } from 'zod';
import { at } from './airflow.js';
import type { DagRuns, TaskInstance } from './dag-runs.js';

/** Airflow sends a log only as a whole. */
const LONGEST_LOG = 32 * 1024 * 1024;

const frame = z.object({ filename: z.string(), lineno: z.int(), name: z.string() });
const exception = z.object({ exc_type: z.string(), exc_value: z.string(), frames: z.array(frame).catch([]) });
const message = z.object({ event: z.string(), error_detail: z.array(exception).catch([]) });
const logSchema = z.object({ content: z.union([z.string(), z.array(z.union([z.string(), message]))]) });

/** The log of a task instance's last try. */
export async function logOf(
  runs: DagRuns,
  dag: string,
  run: string,
  { task_id, map_index, try_number }: TaskInstance,
  signal: AbortSignal,
): Promise<string[]> {
  const path = at`/dags/${dag}/dagRuns/${run}/taskInstances/${task_id}/logs/${try_number}`;
  const query = { full_content: true, map_index: (map_index ?? -1) >= 0 ? (map_index as number) : undefined };
  const { content } = await runs.get(path, logSchema, { query, signal, mostBytes: LONGEST_LOG });
  const parts = typeof content === 'string' ? [fromRepr(content)] : content.flatMap(linesOf);
  return parts.flatMap((part) => part.split(/\r?\n/)).filter((line) => line !== '' && !/::(?:end)?group::/.test(line));
}

function linesOf(entry: string | z.infer<typeof message>): string[] {
  if (typeof entry === 'string') return [entry];
  // An exception comes before its causes.
  const traces = entry.error_detail
    .toReversed()
    .flatMap(({ exc_type, exc_value, frames }) => [
      ...frames.map(({ filename, lineno, name }) => `  File "${filename}", line ${lineno}, in ${name}`),
      `${exc_type}: ${exc_value}`,
    ]);
  return [entry.event, ...traces];
}

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '\\': '\\', "'": "'" };

/** Airflow 2 sends what Python prints for a list of pairs of a host and its log. */
function fromRepr(content: string): string {
  const start = /^\[\('[^']*', ['"]/.exec(content)?.[0].length;
  if (start === undefined) return content;
  return content.slice(start, -"')]".length).replace(/\\([nrt\\'])/g, (_, letter: string) => ESCAPES[letter] as string);
}
