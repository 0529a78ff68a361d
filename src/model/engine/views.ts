import { z } from 'zod';
import { type AssetDescription, assetDescription } from '../assets/views.js';
import { count, instant, named, object, orNull, string, stringOrNull, trueOrAbsent, view } from '../base/views.js';
import { alert, type DagDescription, dagDescription } from '../dags/views.js';
import { type WatcherDescription, watcherDescription } from '../watchers/views.js';

export interface Status extends z.infer<typeof status> {}
export const status = view('Status', {
  dags: named<DagDescription>(dagDescription).array(),
  assets: named<AssetDescription>(assetDescription).array(),
  watchers: named<WatcherDescription>(watcherDescription).array(),
  /** Workflows that should be running and are not. A deploy restores them. */
  stopped: string.array(),
  /** With `brief`: how many DAGs and assets are left out, having reported no trouble. */
  omittedDags: count.optional(),
  omittedAssets: count.optional(),
});

const node = object({
  id: string,
  kind: z.enum(['asset', 'alias', 'dag']),
  name: string,
  /** The beginning of its description. Like `owner` and `tags`, it is left out if there is none. */
  description: string.optional(),
  owner: string.optional(),
  tags: string.array().optional(),
});
const edges = object({
  from: string,
  to: string,
  /** Set on an edge from an asset to one that is built from it. Every other edge is an input or an outlet of a DAG. */
  kind: z.literal('lineage').optional(),
}).array();

/** Which assets feed which DAGs. A node's `id` is its workflow id. */
export interface Graph extends z.infer<typeof graph> {}
export const graph = view('Graph', { nodes: node.array(), edges });

/** A summary of a DAG, in few enough bytes to show a thousand at once. */
export interface DagGlance extends z.infer<typeof dagGlance> {}
const dagGlance = view('DagGlance', {
  state: dagDescription.shape.state,
  onHoldUntil: dagDescription.shape.onHoldUntil,
  /** The beginning of `why`'s summary. */
  summary: string,
  active: count,
  queued: count,
  pending: count,
  /** Since when events have been pending: for a partitioned DAG, those of its oldest open key. */
  pendingSince: instant.nullable(),
  lastRun: dagDescription.shape.lastRun,
  /** How many unresolved failures it has. A worker of an earlier release leaves it out. */
  unresolved: count.optional(),
  nextTick: instant.nullable(),
  /** Set while an input that is failing holds it, or some of its partitions. */
  held: trueOrAbsent,
  /** How many deadlines are missed and expectations unmet now, and the first of them. */
  late: count,
  alert: alert.pick({ kind: true, at: true, message: true, run: true }).nullable(),
  /** The next deadline, or the next check of an `expect` that no run has met yet. */
  coming: object({ kind: z.enum(['deadline', 'expect']), at: instant, run: stringOrNull }).nullable(),
});

/** A summary of an asset or an alias. */
export interface AssetGlance extends z.infer<typeof assetGlance> {}
export const assetGlance = view('AssetGlance', {
  events: count,
  lastAt: instant.nullable(),
  /** Set while a rule of its `expect` is unmet. */
  stale: object({ severity: z.enum(['error', 'warn']), since: instant, lastGoodAt: instant.nullable() }).optional(),
  /** Set while it has an `expect`, and a good event meets every rule. */
  fresh: trueOrAbsent,
  /** Set if it has had problems, has rejected events, or cannot deliver to a DAG. */
  problems: trueOrAbsent,
  /** Set while it is failing: how many failures it has, and the first. */
  failing: object({ count, seq: count, check: string, since: instant }).optional(),
});

/** The graph, with a summary of each node. */
export interface Overview extends z.infer<typeof overview> {}
export const overview = view('Overview', {
  nodes: z
    .union([
      node.extend({ kind: z.literal('dag'), project: string, glance: orNull<DagGlance>(dagGlance) }),
      node.extend({ kind: z.enum(['asset', 'alias']), uri: string, glance: orNull<AssetGlance>(assetGlance) }),
    ])
    .array(),
  edges,
});
