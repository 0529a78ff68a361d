import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../../cli/support.js';
import { projectOf } from '../../docs/samples.js';
import { onTestFinished } from '../../support/this-test.js';
import { load } from '../import/support.js';

/** Passes each request on to `url`, and notes it. */
async function recordingProxy(url) {
  const requests = [];
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    requests.push(`${method} ${incoming.url}`);
    const onward = request(url + incoming.url, { method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return { url: `http://127.0.0.1:${proxy.address().port}`, requests };
}

const start = Date.parse('2026-01-01');
const HOUR = 3_600_000;
const SCHEDULES = {
  import_producer: { crons: ['0 0 * * *'], timezone: 'Europe/London', start },
  import_seoul: { crons: ['30 6 * * 1-5'], timezone: 'Asia/Seoul', start: start - 9 * HOUR },
  import_plain: { crons: ['0 0 * * *'], timezone: 'UTC', start, end: Date.parse('2099-01-01') },
  import_either: { crons: ['0 6 * * *'], timezone: 'Europe/Paris', start },
  import_intervals: { crons: ['0 0 * * *'], timezone: 'America/New_York', start, dataInterval: true },
  import_window: { crons: ['0 0 * * *'], timezone: 'UTC', dataInterval: 7 * 24 * HOUR },
  import_crons: { crons: ['0 1 * * *', '30 2,4 * * *'], timezone: 'UTC' },
  import_delta: { every: 1.5 * HOUR, timezone: 'UTC', start },
  import_days: { every: 24 * HOUR, timezone: 'UTC', start, dataInterval: true },
  import_once: { crons: ['@once'], timezone: 'UTC', start },
};

export function importSuite(server) {
  test('a Viewer imports each kind of schedule with only GETs, into a file that passes check and tsc', async () => {
    const proxy = await recordingProxy(server().url);
    const cli = folder({}, { AIRFLOW_TOKEN: '', AIRFLOW_USERNAME: 'viewer', AIRFLOW_PASSWORD: server().password });
    const report = await cli.json(`import airflow ${proxy.url} --tag import`);
    await cli.ok(`import airflow ${proxy.url} --tag import --out again.ts`);
    expect(new Set(proxy.requests.filter((each) => !each.startsWith('GET ')))).toEqual(new Set(['POST /auth/token']));
    const [text, again] = ['dags.ts', 'again.ts'].map((name) => readFileSync(join(cli.cwd, name), 'utf8'));
    expect(again).toBe(text);

    const { dags } = load(text).project;
    const scheduled = [...dags].flatMap(([id, { spec }]) => (spec.schedule ? [[id, spec.schedule]] : []));
    expect(Object.fromEntries(scheduled)).toEqual(SCHEDULES);
    expect(report.notes.filter(({ kind }) => kind === 'untranslated').map(({ dag }) => dag)).toEqual(
      ['alias', 'continuous', 'events', 'months', 'unknown_ref', 'wrapping'].map((name) => `import_${name}`),
    );
    expect(text).toContain('on: all(importOrders, any(web, till), ledger),');
    expect(text).toContain('on: any(importOrders, web),');
    expect(text).toContain("dag: '_import_manual'");
    expect(text).not.toContain('hunter2');
    const producer = dags.get('import_producer');
    expect(producer.spec).toMatchObject({ owner: 'finance', tags: ['import'], maxActiveRuns: 1, startPaused: true });
    expect(producer.spec.docs).toMatch(/^# Orders\n\nRun `load` for \$\{day\}\.$/);
    expect(producer.params.parse({})).toEqual({ rows: 10, mode: 'full', plain: [1, 2] });

    expect(await cli.ok('check')).toContain('has 19 DAGs');
    const project = projectOf([{ name: 'dags', line: 0, code: text }]);
    onTestFinished(project.remove);
    expect(await project.compile()).toMatchObject({ stdout: '', exitCode: 0 });
  }, 120_000);
}
