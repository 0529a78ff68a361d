import { defineConfig } from 'vitest/config';
import all from './vitest.config.js';

/** The tests that need a broker, a database, a browser or an install, and the slow end-to-end ones. `npm test` has all others. */
export default defineConfig({
  test: {
    ...all.test,
    include: ['test/**/*.integration.test.ts'],
    // Each of these tests starts several programs, which a fifth would starve.
    maxWorkers: 4,
  },
});
