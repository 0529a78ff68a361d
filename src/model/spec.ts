import { z } from 'zod';
import { ID_PATTERN, type LogId } from './ids.js';
import type { JsonObject } from './json.js';
import { lazy } from './parse.js';

/** How specs point at an asset or an alias. An alias's `uri` is its name. */
export interface LogRef {
  log: LogId;
  uri: string;
  name?: string;
}

export interface LogSpec extends LogRef {
  meta?: JsonObject;
  /** JSON Schema for `extra`. */
  schema?: JsonObject;
  keep?: number;
}

export interface InputSpec extends LogRef {
  /** Names the input's state across edits of the DAG. */
  key: string;
}

/** An index into the DAG's inputs, or a group that holds when `need` of its parts hold. */
export type Condition = number | { kind: 'all' | 'any' | 'atLeast'; need: number; of: Condition[] };

export interface TaskSpec {
  id: string;
  /** Indexes of the tasks that must end first. */
  needs: number[];
  /** The name under which the task gets a needed task's result, and that task's index. */
  args: [name: string, task: number][];
  outlets: LogId[];
  retries: number;
  retryDelay: number;
  timeout?: number;
  heartbeatTimeout?: number;
}

export interface DagSpec {
  id: string;
  project: string;
  description?: string;
  inputs: InputSpec[];
  condition: Condition | null;
  maxActiveRuns: number;
  whilePaused: 'hold' | 'drop';
  tasks: TaskSpec[];
}

/** All that one definitions file declares. */
export interface ProjectSpec {
  name: string;
  dags: DagSpec[];
  logs: LogSpec[];
}

export function labelOf(ref: LogRef): string {
  return ref.name ?? ref.uri;
}

export function outletsOf(dag: DagSpec): LogId[] {
  return [...new Set(dag.tasks.flatMap((task) => task.outlets))];
}

const refShape = lazy(() => ({ log: z.string(), uri: z.string(), name: z.string().optional() }));
const count = lazy(() => z.int().nonnegative());

export const jsonObjectSchema = lazy(() => z.record(z.string(), z.any()));

export const logSpecSchema = lazy(
  (): z.ZodType<LogSpec> =>
    z.object({
      ...refShape(),
      meta: jsonObjectSchema().optional(),
      schema: jsonObjectSchema().optional(),
      keep: count().optional(),
    }),
);

export const conditionSchema: () => z.ZodType<Condition> = lazy(() =>
  z.union([
    count(),
    z.object({ kind: z.enum(['all', 'any', 'atLeast']), need: count(), of: z.array(z.lazy(conditionSchema)) }),
  ]),
);

export function leavesOf(condition: Condition | null): number[] {
  if (condition === null) return [];
  return typeof condition === 'number' ? [condition] : condition.of.flatMap(leavesOf);
}

/** Fields that it does not know pass through, so that an older worker keeps a newer spec whole. */
export const dagSpecSchema = lazy(
  (): z.ZodType<DagSpec> =>
    z
      .looseObject({
        id: z.string().refine((id) => ID_PATTERN.test(id), 'must be a DAG id'),
        project: z.string(),
        description: z.string().optional(),
        inputs: z.array(z.looseObject({ ...refShape(), key: z.string() })),
        condition: conditionSchema().nullable(),
        maxActiveRuns: count(),
        whilePaused: z.enum(['hold', 'drop']),
        tasks: z.array(
          z.looseObject({
            id: z.string(),
            needs: z.array(count()),
            args: z.array(z.tuple([z.string(), count()])),
            outlets: z.array(z.string()),
            retries: count(),
            retryDelay: count(),
            timeout: count().optional(),
            heartbeatTimeout: count().optional(),
          }),
        ),
      })
      .refine((dag) => leavesOf(dag.condition).every((leaf) => leaf < dag.inputs.length), 'must list its inputs'),
);
