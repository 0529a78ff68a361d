import { z } from 'zod';
import { jsonObjectSchema, jsonSchema, lazy, openObject, type Parsed } from '../base/parse.js';
import type { PackedTrouble } from './troubles.js';
import type { Gap } from './views.js';

export interface WatcherRef {
  project: string;
  name: string;
}

/** Orders a source's owners: when the watcher's workflow began, and the attempt of its activity. */
export type Term = [startedAt: number, attempt: number];

/** What an owner says of itself in each heartbeat. */
export interface Pulse {
  state: 'connecting' | 'watching' | 'stalled';
  since: number;
  error?: string;
  last?: { id: string; at: number };
  lag?: number;
  messages: number;
  passedOver: number;
  gaps?: Gaps;
  troubles?: PackedTrouble[];
}

const seq = lazy(() => z.int().positive());

export interface WatcherSpec extends Parsed<typeof watcherSpecSchema> {}
export const watcherSpecSchema = lazy(() =>
  openObject({
    name: z.string(),
    /** The assets that watch it. */
    logs: z.array(z.string()),
    queue: z.string().optional(),
    /** Those of them whose events it also sends to its source. */
    sends: z.array(z.string()).optional(),
  }),
);

export interface WatcherConfig extends Parsed<typeof watcherConfigSchema> {}
export const watcherConfigSchema = lazy(() =>
  watcherSpecSchema().extend({ project: z.string(), revision: z.int(), version: z.string().optional() }),
);

export interface Gaps extends Parsed<typeof gapsSchema> {}
const gapsSchema = lazy(() =>
  z.object({
    /** The sum of the counts of all gaps, ever. */
    lost: z.number(),
    latest: z.array<z.ZodType<Gap>>(z.object({ at: z.string(), count: z.number().nullable(), message: z.string() })),
  }),
);

/** What an owner has made durable. `add` and `drop` are runs of fixed-width hashes. */
export interface Checkpoint extends Parsed<typeof checkpointSchema> {}
export const checkpointSchema = lazy(() =>
  z.object({
    term: z.tuple([z.number(), z.number()]),
    cursor: jsonSchema().optional(),
    add: z.string().optional(),
    drop: z.string().optional(),
    /** Marks, each followed by its new stamp. */
    stamps: z.string().optional(),
    /** These replace the positions of the same names. */
    positions: jsonObjectSchema().optional(),
    gaps: gapsSchema().optional(),
  }),
);

export const seqsSchema = lazy(() => z.array(seq()).max(1000));

export const dismissRequestSchema = lazy(() =>
  z.object({
    epoch: z.int(),
    ranges: z.array(z.tuple([seq(), seq()]).refine(([from, to]) => from <= to, 'must not run backwards')),
  }),
);
export type DismissRequest = Parsed<typeof dismissRequestSchema>;
