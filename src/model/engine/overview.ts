import { z } from 'zod';
import { lazy } from '../base/parse.js';
import type { UnresolvedList } from '../dags/unresolved.js';
import type { Alert, BackfillDescription, Counters } from '../dags/views.js';
import type { RunCause, RunEnding } from '../runs/run.js';
import type { AssetGlance, DagGlance } from './views.js';

/** A run that has ended. In a summary, `dag` is left out unless the run is from before a rename. */
export type RecentRun = [id: string, state: RunEnding, at: number, dag?: string];

/** The part of a DAG's summary that only the lists read. What is empty is left out. */
export interface ForLists {
  lists?: { recent?: RecentRun[]; backfills?: (BackfillDescription & { startedAt: string })[] };
}

export interface PoolGlance {
  slots: number;
  used: number;
  waiting: number;
  waitingSince: string | null;
}

/** The summary of one workflow. Of two, the one with the later `at`, and then the longer history, holds. */
export interface SummaryUpdate {
  id: string;
  at: [time: number, historyLength: number];
  glance: (DagGlance & ForLists) | AssetGlance | PoolGlance;
  /** Set by a log or a DAG that has nothing to report but its counts. */
  untroubled?: true;
  /** Set by a DAG that has unresolved failures. */
  failures?: UnresolvedList;
}

/** A DAG's whole list of failures, with its summary in case the overview lacks that. */
export interface UnresolvedReply extends UnresolvedList {
  summary: SummaryUpdate | null;
}

/** The summaries that have changed since a position, and the position after them. */
export interface OverviewPage {
  position: OverviewPosition;
  postings: SummaryUpdate[];
}

export type OverviewPosition = [epoch: number, version: number];

export const summaryUpdatesSchema = lazy(
  () =>
    z.array(
      z.object({
        id: z.string().max(255),
        at: z.tuple([z.number(), z.number()]),
        glance: z.looseObject({}),
        untroubled: z.literal(true).optional(),
        failures: z.looseObject({ count: z.int(), runs: z.array(z.looseObject({})) }).optional(),
      }),
    ) as unknown as z.ZodType<SummaryUpdate[]>,
);

/** `failed` and `warned` count events by the worst check that they failed. */
export type LogCounts = Record<'events' | 'duplicates' | 'problems' | 'failed' | 'warned', number>;

/** Something to count. Counts are those since the last measure. Times are in milliseconds. */
export type Measure =
  | { type: 'fates'; dag: string; counts: Counters }
  | ({ type: 'logged'; asset: string } & LogCounts)
  | { type: 'assetAlert'; asset: string; kind: Alert['kind'] }
  | { type: 'started'; dag: string; cause: RunCause; delay?: number }
  | { type: 'ended'; dag: string; state: RunEnding; duration: number }
  | { type: 'alert'; dag: string; kind: Alert['kind'] };

/** How logs and DAGs tell their worker things, with no event in any history. */
export type Telemetry = {
  post(update: SummaryUpdate): void;
  measure(measure: Measure): void;
};
