// The kinds of task add their methods to the type of the builder.
import './tasks/kinds/index.js';

export type { Freshness } from './define/assets/alerts.js';
export {
  type Alias,
  type Asset,
  type AssetOptions,
  alias,
  asset,
  type OptionalOutlet,
} from './define/assets/asset.js';
export type { Checks } from './define/assets/checks.js';
export { all, any, atLeast, type Condition, type ConditionLike } from './define/assets/condition.js';
export type { Filter } from './define/assets/filter.js';
export type { Input } from './define/assets/input.js';
export { type Dag, dag } from './define/dags/dag.js';
export { type DerivedOptions, derived } from './define/dags/derived.js';
export type { Expectation } from './define/dags/expectation.js';
export type { DagOptions, Deadline } from './define/dags/options.js';
export { cron, every, type Schedule, type ScheduleLike, type ScheduleOptions } from './define/dags/schedule.js';
export { type Defaults, type DefaultsOptions, defaults } from './define/defaults.js';
export {
  type EmailOptions,
  email,
  type Notifier,
  type Notify,
  type SlackOptions,
  slack,
  type WebhookOptions,
  webhook,
} from './define/notifiers/notify.js';
export { type Connection, type SecretReader, type Secrets, type SecretsOptions, secrets } from './define/secrets.js';
export type { DagBuilder, GroupOptions, MappedGroupOptions } from './define/tasks/builder.js';
export type { Callback, CallbackContext, Callbacks } from './define/tasks/callbacks.js';
export type { EmitOptions, Events, History, TaskContext, TaskLog, TriggeringEvents } from './define/tasks/context.js';
export type { RetryPolicy, TaskDefaults, TaskOptions } from './define/tasks/options.js';
export { type Pool, pool } from './define/tasks/pool.js';
export type { Group, Task } from './define/tasks/task.js';
export type { State } from './model/assets/state.js';
export type { AssetEvent, CheckInput, CheckResult, EventInput, EventSource } from './model/assets/views.js';
export { type ErrorCode, TidegateError } from './model/base/errors.js';
export type { Json, JsonObject } from './model/base/json.js';
export type { Duration, Instant } from './model/base/time.js';
export type { Linked } from './model/dags/alert.js';
export type { Grain } from './model/dags/schedule.js';
export type { Alert } from './model/dags/views.js';
export type { Notice } from './model/runs/notice.js';
export type { TriggerRule } from './model/runs/task-spec.js';
export type { Answer } from './model/runs/views.js';
export type { ActivityOptions } from './tasks/kinds/activity/kind.js';
export type { AirflowTaskOptions } from './tasks/kinds/airflow/kind.js';
export type { ApprovalOptions } from './tasks/kinds/approval/kind.js';
export type { ChoiceOptions } from './tasks/kinds/choice/kind.js';
export type { CommandOptions } from './tasks/kinds/command/kind.js';
export type { EventWaitOptions } from './tasks/kinds/event/kind.js';
export type { FormOptions } from './tasks/kinds/form/kind.js';
export type { PodOptions } from './tasks/kinds/pod/kind.js';
export type { PythonOptions } from './tasks/kinds/python/kind.js';
export type { ResourceOptions } from './tasks/kinds/resource/kind.js';
export type { SensorOptions } from './tasks/kinds/sensor/kind.js';
export type { SignalOptions } from './tasks/kinds/signal/kind.js';
export type { TimeWaitOptions } from './tasks/kinds/time/kind.js';
export type { TriggerDagOptions } from './tasks/kinds/trigger/kind.js';
export type { WorkflowOptions } from './tasks/kinds/workflow/kind.js';
