import { defineConfig } from 'vitest/config';
import { SlowestFirst } from './test/support/sequencer.js';

/** Every test file, so that `npx vitest run FILE` takes any of them. */
export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/setup.ts',
    env: {
      // The command line and the web UI show times in the machine's zone.
      TZ: 'UTC',
      // Several servers share a few cores. These keep Go from looking for work on idle threads, and from shrinking stacks
      // that the next call grows again.
      GOMAXPROCS: '1',
      GODEBUG: 'gcshrinkstackoff=1',
    },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // More than CI's two cores, since many tests spend their time waiting for a timer.
    maxWorkers: 5,
    // Files share loaded modules and warm workflow threads, so a test must undo what it changes in its process.
    isolate: false,
    // Collecting garbage less often, and keeping compiled code, saves CPU time.
    execArgv: [
      '--min-semi-space-size=32',
      '--max-semi-space-size=64',
      '--initial-old-space-size=512',
      '--no-parallel-scavenge',
      '--no-memory-reducer',
      '--no-flush-bytecode',
    ],
    sequence: { sequencer: SlowestFirst },
    expect: { poll: { timeout: Number(process.env.TEST_WAIT ?? 60_000), interval: 250 } },
  },
});
