// Airflow takes long to start, so all tests that need it are suites of this file. `-t NAME` picks one.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe } from 'vitest';
import { airflowIn, startAirflow } from '../../../scripts/airflow/server.js';
import { clientSuite } from './client.suite.js';
import { compareSuite } from './compare.suite.js';
import { importSuite } from './import.suite.js';
import { mirrorSuite } from './mirror.suite.js';
import { movingSuite } from './moving.suite.js';
import { tasksSuite } from './tasks.suite.js';

const folder = new URL('dags/', import.meta.url);
const files = readdirSync(folder)
  .filter((name) => name.endsWith('.py'))
  .map((name) => fileURLToPath(new URL(name, folder)));

let airflow = null;
beforeAll(async () => {
  airflow = await (process.env.TEST_AIRFLOW ? airflowIn(process.env.TEST_AIRFLOW) : startAirflow(files));
  await airflow.load(...files);
}, 600_000);
afterAll(() => airflow?.stop?.());

describe('client', () => clientSuite(() => airflow));
describe('compare', () => compareSuite(() => airflow));
describe('import', () => importSuite(() => airflow));
describe('tasks', () => tasksSuite(() => airflow));
describe('mirror', () => mirrorSuite(() => airflow));
describe('moving', () => movingSuite(() => airflow));
