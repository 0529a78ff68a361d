import type { LogReader } from '../../client/assets/log-reader.js';
import type { StateStorage } from '../../client/assets/state-methods.js';
import type { CatalogIndex } from '../../core/catalog/catalog-index.js';
import type { SensorStart } from '../../core/runs/sensor.js';
import type { Failure } from '../../model/assets/views.js';
import type { LogId } from '../../model/base/ids.js';
import type { JsonObject } from '../../model/base/json.js';
import type { LogRef } from '../../model/dags/spec.js';
import type { TriggerOptions } from '../../model/dags/views.js';
import type { RemoteNews } from '../../model/runs/remote.js';
import type { Remember } from '../../model/runs/requests.js';
import type { Emission, RunCounts } from '../../model/runs/run.js';
import type { EventRequest, SensorRequest } from '../../model/runs/waiting.js';
import type { PdbStops } from '../protocol/python.js';
import type { Services } from '../protocol/services.js';
import type { NodeSink } from './node-reporter.js';

export type EventReader = Pick<LogReader, 'tail' | 'read' | 'last' | 'between'>;

/** The run, as an attempt that follows remote work needs it. */
export interface RemoteBackend {
  /** Resolves when the news is in the run's history. */
  tell(news: RemoteNews): Promise<void>;
  /** Sends a heartbeat now. False if Temporal no longer wants the attempt, whose signal is then about to abort. */
  heartbeat(): Promise<boolean>;
}

/** The remote work that a test does not start: a phrase that follows "it", the request, and an example of a result. */
export interface Preview {
  does: string;
  request: JsonObject;
  example: string;
}

/** All that one attempt needs from outside its worker. Temporal has it for a real run, and memory for `tidegate test`. */
export interface Backend {
  /** In a test nothing is started elsewhere, and no sensor sleeps between its checks. */
  readonly isTest?: true;
  /** Set if a person is there to use Python's debugger. */
  readonly pdb?: { stops: PdbStops; services: Pick<Services, 'prompt' | 'quit'> };
  readonly nodes: NodeSink;
  /** A worker has the first of these, and a test has the second. */
  readonly remote?: RemoteBackend;
  preview?(preview: Preview): void;
  reader(log: LogId): EventReader;
  /** What keeps an asset, or its keys, failing. */
  failures(log: LogId): Promise<Failure[]>;
  /** How many runs of the task's DAG have ended, and how many are under way. */
  runCounts(): Promise<RunCounts>;
  assetState(asset: LogRef): StateStorage;
  /** Resolves when the events are durable. */
  publish(emission: Emission): Promise<void>;
  saveTaskState(state: Remember): Promise<void>;
  /** How many more times the attempt may save its state before it must ask again. */
  writeAllowance(): Promise<number>;
  /** Runs a check against what is deployed. */
  checkDeployed(check: (catalog: CatalogIndex) => void): Promise<void>;
  /** Leaves an address with a log. False if the log has events that the request has not looked at. */
  listen(log: LogId, request: EventRequest): Promise<boolean>;
  /** Leaves an address with a poll, which begins as `first` says unless it is under way. */
  joinPoll(poll: string, first: SensorStart, request: SensorRequest): Promise<void>;
  /** Starts a run of a DAG, unless it has one of that id. */
  trigger(dag: string, options: TriggerOptions): Promise<void>;
}
