export type { Graph } from '../core/catalog/graph.js';
export { type ErrorCode, TidegateError } from '../model/errors.js';
export type { AssetEvent, EventInput, EventSource } from '../model/event.js';
export type {
  AssetDescription,
  ConditionDescription,
  DagDescription,
  Hold,
  InputDescription,
  RunDescription,
  RunSummary,
  TaskDescription,
  Why,
} from '../model/views.js';
export type { ConnectOptions } from './settings.js';
export { connect, type PublishOptions, type Receipt, type Status, type Tidegate } from './tidegate.js';
