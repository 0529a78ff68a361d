import { expect, test, vi } from 'vitest';
import { DeployBar } from '../../src/cli/terminal/deploy-progress.js';

function written(isTTY, total, reached = total) {
  vi.stubEnv('TERM', 'xterm');
  const texts = [];
  const bar = new DeployBar({ isTTY, write: (text) => texts.push(text), cursorTo() {}, clearLine() {} });
  vi.unstubAllEnvs();
  for (let done = 0; done <= reached; done++) bar.show({ of: 'DAGs', done, total });
  bar.end();
  return texts;
}

test('a terminal gets a bar, whose line is ended once, also if the deploy breaks off', () => {
  expect(written(true, 1000).slice(-2)).toEqual([`Setting up DAGs   [${'#'.repeat(30)}] 1000 of 1000`, '\n']);
  const half = `Setting up DAGs   [${'#'.repeat(15)}${'-'.repeat(15)}] 500 of 1000`;
  expect(written(true, 1000, 500).slice(-2)).toEqual([half, '\n']);
});

test('a log gets a line for each quarter, and a small deploy prints nothing', () => {
  expect(written(false, 1000)).toEqual([0, 250, 500, 750, 1000].map((n) => `Setting up DAGs: ${n} of 1000\n`));
  expect([written(false, 10), written(true, 10), written(true, 0)]).toEqual([[], [], []]);
});
