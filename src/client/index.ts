export type { BackfillOptions, PlannedRun } from '../core/backfill-plan.js';
export type { Graph } from '../core/catalog/graph.js';
export type { TriggerOptions } from '../core/requests.js';
export type { Alert } from '../model/alert.js';
export { type ErrorCode, TidegateError } from '../model/errors.js';
export type { AssetEvent, EventInput, EventSource } from '../model/event.js';
export type {
  AssetDescription,
  BackfillDescription,
  Calendar,
  ConditionDescription,
  DagDescription,
  EventFate,
  Hold,
  InputDescription,
  RunDescription,
  RunSummary,
  TaskDescription,
  Trace,
  Why,
} from '../model/views.js';
export type { ConnectOptions } from './settings.js';
export { connect, type PublishOptions, type Receipt, type Status, type Tidegate } from './tidegate.js';
