import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';

test('a filter is typed by its schema', async () => {
  const cwd = fileURLToPath(new URL('.', import.meta.url));
  const { stdout, exitCode } = await execa('tsc', ['-p', '.'], { cwd, preferLocal: true, reject: false });
  expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 0 });
});
