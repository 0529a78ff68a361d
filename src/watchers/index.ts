export type {
  Batch,
  Mapped,
  RawMessage,
  ReadContext,
  SourceDefinition,
  SourceGap,
  SourceMessage,
  Watch,
} from '../model/watchers/source.js';
export { type AirflowOptions, airflow } from './drivers/airflow/airflow.js';
export type { AirflowFields } from './drivers/airflow/messages.js';
export { type ObjectFields, type S3Options, s3 } from './drivers/aws/s3.js';
export { type NotifiedObject, s3Notifications } from './drivers/aws/s3-notifications.js';
export { type SqsFields, type SqsOptions, sqs } from './drivers/aws/sqs.js';
export { type DirectoryOptions, directory, type FileFields } from './drivers/directory/directory.js';
export { type JetStreamFields, type JetStreamOptions, jetstream } from './drivers/jetstream/jetstream.js';
export { type KafkaOptions, kafka } from './drivers/kafka/kafka.js';
export type { KafkaFields } from './drivers/kafka/reader.js';
export { type PollerOptions, type PollResult, poller } from './drivers/poller/poller.js';
export { type RedisChannelOptions, redisChannel } from './drivers/redis/channel.js';
export { type RedisStreamFields, type RedisStreamOptions, redisStream } from './drivers/redis/stream.js';
export { parseJson } from './messages/message.js';
export { type Source, type SourceOptions, source } from './source.js';
