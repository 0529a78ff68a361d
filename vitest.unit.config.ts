import { defineConfig } from 'vitest/config';
import all from './vitest.config.js';

/** The tests that need no server and no build. `npm test` runs them too. */
export default defineConfig({
  test: {
    ...all.test,
    include: [
      'test/{client,conformance,core,define,model,testing}/**/*.test.ts',
      'test/{tasks,airflow/import}/*.test.ts',
      'test/{temporal/idempotency,temporal/long-poll,temporal/visibility,airflow/run-index,airflow/client,airflow/compare,airflow/compare-reading}.test.ts',
      'test/{chaos-check,imports,suites}.test.ts',
      'test/cli/{calendar,render-runs,table}.test.ts',
      'test/docs/{limits,links}.test.ts',
      'test/watchers/{aws,brokers,kafka}.test.ts',
    ],
    exclude: ['**/*.integration.test.ts', 'test/conformance/aliases.test.ts', 'test/define/derived.test.ts'],
    globalSetup: [],
    maxWorkers: 2,
  },
});
