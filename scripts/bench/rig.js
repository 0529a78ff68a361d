import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { pino } from 'pino';
import { connect } from '../../dist/client/index.js';
import { loadDefinitions } from '../../dist/code/definitions.js';
import { startServer } from '../../dist/dev/embedded-server.js';
import { startWorker } from '../../dist/workers/worker.js';
import { stopAtEnd, tempFolder } from './cleanup.js';
import { timeToStart, until } from './measure.js';
import { noteStart } from './report.js';

/** @typedef {Awaited<ReturnType<typeof openRig>>} Rig */

/** @param {string} name */
export function definitionsFile(name) {
  return fileURLToPath(new URL(`dags/${name}.js`, import.meta.url));
}

/**
 * A server on disk, with one Tidegate worker and one bare Temporal worker beside it.
 * @param {string} definitions The name of a file in `dags`.
 */
export async function openRig(definitions) {
  const starting = startServer({ dataDir: tempFolder('bench'), uiPort: false, onProgress: console.error });
  const stopServer = stopAtEnd(() => starting.then(({ stop }) => stop()).catch(() => {}));
  const server = await starting;
  const cache = tempFolder('cache');
  const options = {
    address: server.address,
    namespace: 'default',
    tls: false,
    timeout: '2m',
    logs: join(cache, 'logs'),
  };
  const tidegate = await connect(options);

  /** Deploys a project, and returns a worker of its own for the caller to stop. */
  async function addProject(name, file) {
    const { project } = await loadDefinitions(definitionsFile(file), { project: name });
    const added = await startWorker({ project, connect: options, logs: { cache }, logger: pino({ level: 'error' }) });
    await tidegate.deploy(project.spec);
    return added;
  }

  const worker = await addProject('bench', definitions);
  const bare = await openBare(server.address);

  return {
    tidegate,
    address: server.address,
    metricsUrl: server.metricsUrl,
    /** Another client, with a connection of its own. */
    connect: () => connect(options),
    addProject,
    timeBare: bare.time,
    idle: (dags) => idle(tidegate, dags),
    timeEvent: (asset, dags, tasks) => timeEvent(tidegate, asset, dags, tasks),
    verify: async () => countDeliveries(await tidegate.status()),
    async close() {
      await Promise.all([worker.stop(), bare.close(), tidegate.close()]);
      await stopServer();
    },
  };
}

export async function idle(tidegate, dags) {
  for (const dag of dags) {
    await until(`${dag.id ?? dag} is idle`, async () => {
      const { active, condition } = await tidegate.why(dag);
      return active.length === 0 && !condition?.met;
    });
  }
}

/**
 * Times one event until `tasks` tasks of `dags` have started, then waits for their runs to end.
 * @param {import('../../dist/client/index.js').Tidegate} tidegate
 * @param {object | string} asset
 * @param {({ id: string } | string)[]} dags
 */
export async function timeEvent(tidegate, asset, dags, tasks = dags.length) {
  const elapsed = await timeToStart(tasks, () => tidegate.publish(asset));
  await idle(tidegate, dags);
  return elapsed;
}

/** @param {string} address */
async function openBare(address) {
  const taskQueue = 'bare';
  const native = await NativeConnection.connect({ address, grpcCompression: { codec: 'none' } });
  const worker = await Worker.create({
    connection: native,
    taskQueue,
    workflowsPath: fileURLToPath(new URL('bare-workflow.js', import.meta.url)),
    activities: { start: noteStart },
    maxCachedWorkflows: 1000,
  });
  const running = worker.run();
  const connection = await Connection.connect({ address });
  const { workflow } = new Client({ connection });
  return {
    /** Times `count` workflows, started at once, until the last activity starts, then waits for them to end. */
    async time(count, activities = 1) {
      const start = () => workflow.start('bare', { taskQueue, workflowId: randomUUID(), args: [activities] });
      let handles;
      const elapsed = await timeToStart(count * activities, async () => {
        handles = await Promise.all(Array.from({ length: count }, start));
      });
      await Promise.all(handles.map((handle) => handle.result()));
      return elapsed;
    },
    async close() {
      worker.shutdown();
      await running;
      await Promise.all([native.close(), connection.close()]);
    },
  };
}

/**
 * Throws unless each DAG took every event of its inputs, and all its runs succeeded.
 * @param {import('../../dist/client/index.js').Status} status
 */
export function countDeliveries({ dags, assets }) {
  let deliveries = 0;
  for (const { id, inputs, runs } of dags) {
    const { success: _, ...others } = runs;
    if (Object.values(others).some(Boolean)) throw new Error(`Runs of ${id} went wrong: ${JSON.stringify(runs)}.`);
    for (const { asset, consumed } of inputs) {
      const { events } = assets.find(({ uri }) => uri === asset);
      if (consumed !== events) throw new Error(`${id} ran ${consumed} of the ${events} events of ${asset}.`);
      deliveries += consumed;
    }
  }
  return deliveries;
}
