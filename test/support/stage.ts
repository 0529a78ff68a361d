import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { pino } from 'pino';
import { expect, inject, onTestFinished } from 'vitest';
import { connect } from '../../src/client/index.js';
import { compileProject } from '../../src/define/project.js';
import { startWorker } from '../../src/workers/worker.js';

const logger = pino({ level: process.env.TEST_LOG ?? 'silent' });

/** A new namespace on the shared server, with Temporal's own client for it. */
export async function newNamespace(address = inject('temporal').address) {
  const namespace = `test-${randomUUID().slice(0, 8)}`;
  const connection = await Connection.connect({ address, channelArgs: { 'grpc.max_receive_message_length': 2 ** 27 } });
  onTestFinished(() => connection.close());
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  const temporal = new Client({ connection, namespace });
  await expect
    .poll(() =>
      temporal.workflow.count().then(
        () => true,
        () => false,
      ),
    )
    .toBe(true);
  return { address, namespace, temporal };
}

/**
 * Deploys definitions to a new namespace and starts workers for them, all of which end with the test.
 * `turns` makes logs and DAGs continue as new that often.
 */
export async function stage(definitions, { workers = 1, turns = undefined, project = 'test', ...connectOptions } = {}) {
  const { address, namespace, temporal } = await newNamespace(connectOptions.address);
  const options = { ...connectOptions, address, namespace };
  const tidegate = await connect(options);
  const running = new Set();
  let current = compileProject(project, definitions);

  const self = {
    address,
    namespace,
    temporal,
    tidegate,
    async startWorker(code = undefined, workerOptions = {}) {
      const loaded = code ? compileProject(project, code) : current;
      const worker = await startWorker({ project: loaded, connect: options, logger, drain: 100, ...workerOptions });
      running.add(worker);
      return worker;
    },
    async stopWorkers() {
      await Promise.all([...running].map((worker) => worker.stop()));
      running.clear();
    },
    /** Deploys a new version, and gives it to the running workers. */
    async deploy(next = undefined) {
      if (next) current = compileProject(project, next);
      for (const worker of running) worker.replace(current);
      return tidegate.deploy(current.spec, turns);
    },
    dag: async (id) => (await tidegate.status()).dags.find((dag) => dag.id === id),
    asset: async ({ uri }) => (await tidegate.status()).assets.find((asset) => asset.uri === uri),
    /** Waits until a DAG has ended this many runs and has none active. */
    async ended(id, count) {
      const progress = async () => {
        const { runs, why } = await self.dag(id);
        return { ended: Object.values(runs).reduce((sum, n) => sum + n), active: why.active.length };
      };
      await expect.poll(progress).toEqual({ ended: count, active: 0 });
      return self.dag(id);
    },
    /** Waits until a DAG's inputs have received this many events in all. */
    async received(id, count) {
      await expect
        .poll(async () => (await self.dag(id)).inputs.reduce((sum, input) => sum + input.received, 0))
        .toBe(count);
      return self.dag(id);
    },
  };
  onTestFinished(async () => {
    await self.stopWorkers();
    await tidegate.close();
  });

  await self.deploy();
  for (let i = 0; i < workers; i++) await self.startWorker();
  return self;
}

/** A promise that a test opens when it chooses, to hold a task. */
export function latch() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
