import { z } from 'zod';
import type { Json } from '../base/json.js';
import { lazy } from '../base/parse.js';

export type FilterTest =
  | { path: string; op: 'eq' | 'ne'; value: Json }
  | { path: string; op: 'gt' | 'gte' | 'lt' | 'lte'; value: number | string }
  | { path: string; op: 'in'; value: Json[] }
  | { path: string; op: 'glob'; value: string }
  | { path: string; op: 'exists'; value: boolean };

/** Tests of one event, all of which must hold. */
export type FilterSpec = FilterTest[];

export const FILTER_OPERATORS = ['eq', 'ne', 'gt', 'gte', 'lt', 'lte', 'in', 'glob', 'exists'] as const;

export const filterSchema = lazy(() => {
  const test = z
    .object({ path: z.string(), op: z.enum(FILTER_OPERATORS), value: z.unknown() })
    .refine(
      ({ op, value }) => (op !== 'in' || Array.isArray(value)) && (op !== 'glob' || typeof value === 'string'),
      'must be a test',
    );
  return z.array(test) as z.ZodType<FilterSpec>;
});

/** The paths that name a field of the event itself. Every other path leads into `extra`. */
export const EVENT_PATHS = [
  '$uri',
  '$partition',
  '$source',
  '$source.dag',
  '$source.run',
  '$source.task',
  '$source.watcher',
  '$source.airflow.dag',
  '$source.airflow.task',
] as const;

export type EventPath = (typeof EVENT_PATHS)[number];
