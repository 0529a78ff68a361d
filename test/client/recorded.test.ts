// A new method of the client, or a new write of Airflow's API, fails here until somebody has said whether it is recorded.
import { expect, test } from 'vitest';
import { airflowApi } from '../../src/airflow/api/index.js';
import { Tidegate } from '../../src/client/tidegate.js';
import { Keyring } from '../../src/http/sign-in/keyring.js';

const words = (text) => text.trim().split(/\s+/);

/** They change nothing that an operator would be asked about. */
const READS = words(`
  constructor checkCodec dag runOf lettersOf close ping awaitBacklog hasBacklog planDeploy planBackfill planHold checkEvents
  status overview graph pools events rejects describeAsset trace watchers deadLetters describeDag definition why calendar
  backfills runs describeRun runEvents runGraph wait result logs logPage logLines questions audit searchAudit holds
  describePool labels pageOfList unresolved reruns durations pendingEvents eventRange series
`);

/** Each hands the recorder to a function, or calls a method that records. */
const THROUGH = {
  deploy: 'this.recorder',
  stateOf: 'this.recorder',
  repair: 'repairRuns',
  hold: 'placeHold',
  liftHold: 'liftHold',
  publish: 'this.publishByHand',
  pause: 'this.sendSwitch',
  resume: 'this.sendSwitch',
  pauseBackfill: 'this.controlBackfill',
  resumeBackfill: 'this.controlBackfill',
  cancelBackfill: 'this.controlBackfill',
};

function methodsOf(prototype) {
  if (prototype === Object.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype)).map(([name, { value }]) => [
    name,
    `${value}`,
  ]);
  return [...own, ...methodsOf(Object.getPrototypeOf(prototype))];
}

test("each of the client's methods records what it does, or is known only to read", () => {
  const unrecorded = methodsOf(Tidegate.prototype)
    .filter(([name]) => !READS.includes(name) && !name.startsWith('list'))
    .filter(([name, source]) => !source.slice(source.indexOf('{')).includes(THROUGH[name] ?? 'this.recorder.record'));
  expect(unrecorded.map(([name]) => name)).toEqual([]);
});

test("each write of Airflow's API goes through the recorder, or through a method of the client that does", () => {
  const services = { tidegate: {}, keyring: new Keyring([]) };
  const { routes } = airflowApi(services, {}, { middleware: () => {} }, { guard: () => () => {} });
  const handlers = new Map(routes.map(({ method, path, handler }) => [`${method} ${path}`, `${handler}`]));
  const records = /tidegate(\.(recorder|mark|rerun|answer|discard)\b|\[`\$\{action\}Backfill`\])|\b(flip|publish)\(/;
  const others = [...handlers].filter(([name, source]) => !/^(GET|ALL) /.test(name) && !records.test(source));
  expect(others.map(([name]) => name).sort()).toEqual(['POST /api/v2/backfills/dry_run', 'POST /auth/token']);
});
