import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { startServer } from '../../../dist/dev/embedded-server.js';
import { untilDone } from '../retry.js';
import { openAirflow } from './airflow.js';
import { Deploys } from './deploys.js';
import { openNetwork } from './network.js';
import { openFirst, openToday } from './releases.js';
import { WORKERS, Workers } from './workers.js';

/**
 * A server on disk and its worker processes. With `upgrade`, the workers and the client are those of release 1.
 * @param {string} folder
 */
export async function openCluster(folder, { faults, untuned, upgrade }) {
  process.env.CHAOS_FOLDER = folder;
  mkdirSync(join(folder, 'inbox'));
  const settings = { dataDir: join(folder, 'data'), uiPort: false, tuned: !untuned };
  let server = await startServer({ ...settings, onProgress: console.error });
  const { address } = server;
  const port = Number(address.split(':')[1]);
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 1000, 'grpc.max_receive_message_length': 2 ** 27 };
  const temporal = new Client({ connection: await Connection.connect({ address, channelArgs }) });
  const [today, first, airflow, proxies] = await Promise.all([
    openToday(address),
    upgrade && openFirst(address),
    openAirflow(),
    openNetwork(port, WORKERS),
  ]);

  const log = openSync(join(folder, 'workers.log'), 'a');
  const deploys = new Deploys({ release: first || today, port, log, isComplete: !upgrade, faults });
  const workers = new Workers({ proxies, deploys, folder, log });
  await deploys.edit();
  await untilDone(() => deploys.release.client.status());

  const lasting = [];
  return {
    /** The client of operators. */
    tidegate: deploys.release.client,
    today,
    temporal,
    deploys,
    workers,
    airflow,
    /** Lets a fault go on while the next ones strike. */
    meanwhile: (fault) => void lasting.push(fault),
    recovered: () => Promise.all(lasting.splice(0)),
    async killServer() {
      process.kill(server.pid, 'SIGKILL');
      await server.exited;
      server = await startServer({ ...settings, port });
    },
    async close() {
      await Promise.all([today.client.close(), first?.client.close(), temporal.connection.close(), airflow.close()]);
      await server.stop();
    },
  };
}
