import { randomUUID } from 'node:crypto';
import { cp, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { LOOPBACK } from '../../../dist/dev/ports.js';
import { freePorts } from '../../free-ports.js';
import { tempFolder } from '../cleanup.js';
import { BenchError } from '../errors.js';
import { startParts } from '../peers/parts.js';
import { startPostgres } from '../peers/postgres.js';
import { PREFECT_VERSION } from '../peers/programs.js';
import { timingOf } from '../peers/timing.js';

/** How often the runner asks for work. Its default is 10 s. */
const POLL_MS = 100;

const SETTINGS = {
  // Prefect would otherwise report to its makers.
  PREFECT_SERVER_ANALYTICS_ENABLED: 'false',
  DO_NOT_TRACK: '1',
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: 'false',
  PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: 'false',
  PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: 'false',
  PREFECT_LOGGING_LEVEL: 'WARNING',
  PREFECT_LOGGING_TO_API_ENABLED: 'false',
  PREFECT_SERVER_UI_ENABLED: 'false',
};

/**
 * What the workloads need of Prefect: a server on a new database, and a runner with a deployment for each twin.
 * @param {import('../peers/programs.js').Programs} programs
 * @param {import('../airflow/server.js').Twin[]} twins
 */
export async function openPrefectRig(programs, twins) {
  const postgres = await startPostgres(programs.postgres);
  const home = tempFolder('prefect');
  const [startsFile, flows] = [join(home, 'starts'), join(home, 'flows.py')];
  await writeFile(join(home, 'dags.json'), JSON.stringify(twins));
  await writeFile(startsFile, '');
  await cp(new URL('flows.py', import.meta.url), flows);

  const [port] = await freePorts();
  const api = `http://${LOOPBACK}:${port}/api`;
  const bin = join(programs.prefect, 'bin');
  const { start, until, stop } = startParts({
    ...SETTINGS,
    PATH: [bin, '/usr/bin', '/bin'].join(delimiter),
    HOME: home,
    TMPDIR: home,
    PREFECT_HOME: home,
    PREFECT_API_URL: api,
    PREFECT_SERVER_DATABASE_CONNECTION_URL: postgres.url.replace('postgresql:', 'postgresql+asyncpg:'),
  });
  const count = async (rows) => (await postgres.ask(`select count(*) from ${rows}`)).count;
  const isUp = () =>
    fetch(`${api}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  start(join(bin, 'prefect'), ['server', 'start', '--host', LOOPBACK, '--port', String(port)]);
  await until("Prefect's API answers", isUp);
  start(join(bin, 'python'), [flows, String(POLL_MS / 1000)]);
  await until(
    'Prefect serves every flow',
    async () => (await count("deployment where status = 'READY'")) === twins.length,
  );

  async function publish(asset) {
    const event = {
      id: randomUUID(),
      occurred: new Date(),
      event: 'bench.asset.updated',
      resource: { 'prefect.resource.id': asset },
    };
    const response = await fetch(`${api}/events`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify([event]),
    });
    if (!response.ok)
      throw new BenchError(`Prefect answered an event with ${response.status}: ${await response.text()}`);
  }
  const idle = () =>
    until(
      'Prefect is idle',
      async () => (await count("flow_run where state_type in ('SCHEDULED', 'PENDING', 'RUNNING')")) === 0,
    );

  return {
    setup: 'tuned',
    version: `Prefect ${PREFECT_VERSION}`,
    timeEvents: timingOf({ name: 'Prefect', startsFile, loop: POLL_MS, publish, idle, until }),
    /** How many runs there were. It throws unless all of them succeeded. */
    async verify() {
      const failed = await count("flow_run where state_type <> 'COMPLETED'");
      if (failed > 0) throw new BenchError(`${failed} of Prefect's runs did not succeed.`);
      return count('flow_run');
    },
    async close() {
      await stop();
      await postgres.stop();
    },
  };
}
