import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { S3_CREDENTIALS as credentials } from '../../../scripts/servers.js';

// Worker processes inherit it. No test may look for credentials beyond its dummy ones.
process.env.AWS_EC2_METADATA_DISABLED = 'true';
const placeAt = (port) => ({ endpoint: `http://127.0.0.1:${port}`, region: 'us-east-1' });

export const awsAt = (port) => ({ ...placeAt(port), client: { credentials } });
export const s3At = (port) => new S3({ ...placeAt(port), credentials, forcePathStyle: true });
export const sqsAt = (port) => new SQS({ ...placeAt(port), credentials });
export const queueUrl = (port, name) => `http://127.0.0.1:${port}/123456789012/${name}`;

/** A listing shows no content, so a message travels in its name. */
const nameOf = (body) => `x${Buffer.from(String(body)).toString('hex')}`;
const read = ({ name, key }) => JSON.parse(Buffer.from((key ?? name).split('x').at(-1), 'hex').toString());

const home = join(tmpdir(), `tidegate-folders-${process.pid}`);

const directory = {
  name: 'directory',
  ordered: false,
  read,
  source: (key) => ['directory', { quiet: 100 }, join(home, key)],
  open: async () => ({
    create: async (key) => mkdirSync(join(home, key), { recursive: true }),
    async send(key, bodies) {
      for (const body of bodies) writeFileSync(join(home, key, nameOf(body)), '');
    },
    close: () => rmSync(home, { recursive: true, force: true }),
  }),
};

const s3 = {
  name: 'S3',
  server: 's3',
  ordered: false,
  read,
  source: (key, port) => ['s3', { ...awsAt(port), bucket: key, prefix: 'in/', interval: '1s', timeout: '5s' }],
  async open(port) {
    const client = s3At(port);
    return {
      create: (Bucket) => client.createBucket({ Bucket }),
      async send(Bucket, bodies) {
        for (const body of bodies) await client.putObject({ Bucket, Key: `in/${nameOf(body)}`, Body: 'x' });
      },
      close: () => client.destroy(),
    };
  },
};

const times = { wait: '2s', visibilityTimeout: '6s', timeout: '5s' };

// A standard queue, because moto redelivers a FIFO group out of order.
const sqs = {
  name: 'SQS',
  server: 'moto',
  ordered: false,
  repeats: true,
  source: (key, port) => ['sqs', { ...awsAt(port), ...times, url: queueUrl(port, key) }],
  async open(port) {
    const client = sqsAt(port);
    return {
      create: (QueueName) => client.createQueue({ QueueName }),
      send: (key, bodies) => sendAll(client, queueUrl(port, key), bodies),
      unacknowledged: (key) => countIn(client, queueUrl(port, key)),
      close: () => client.destroy(),
    };
  },
};

export async function sendAll(client, QueueUrl, bodies, more = {}) {
  const all = bodies.map((body, n) => ({ Id: String(n), MessageBody: String(body), ...more }));
  while (all.length > 0) await client.sendMessageBatch({ QueueUrl, Entries: all.splice(0, 10) });
}

export async function countIn(client, QueueUrl) {
  const { Attributes } = await client.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] });
  return Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible);
}

export const storageDrivers = [directory, s3, sqs];
