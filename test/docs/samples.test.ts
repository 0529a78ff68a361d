import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { execa, execaNode } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { blocksIn, root } from './pages.js';

// The README's first sample is the "./dags.js" that the others may import.
const samples = blocksIn('ts').map((block, index) => ({
  ...block,
  name: index === 0 ? 'dags' : `${basename(block.path, '.md')}-${block.line}`,
}));
const simulations = samples.filter(({ code }) => code.includes("'tidegate/testing'"));

let folder = '';
let compiled = null;

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'tidegate-samples-'));
  const modules = join(folder, 'node_modules');
  mkdirSync(modules);
  symlinkSync(root, join(modules, 'tidegate'), 'junction');
  for (const name of ['zod', '@temporalio', '@types']) {
    symlinkSync(join(root, 'node_modules', name), join(modules, name), 'junction');
  }
  // Padded, so that an error's line number is the page's.
  for (const { name, line, code } of samples) writeFileSync(join(folder, `${name}.ts`), '\n'.repeat(line) + code);
  const compilerOptions = { target: 'es2023', module: 'nodenext', types: ['node'], strict: true, skipLibCheck: true };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*.ts'] }));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type: 'module' }));
  compiled = await execa('tsc', ['-p', '.'], { cwd: folder, preferLocal: true, localDir: root, reject: false });
});

afterAll(() => rmSync(folder, { recursive: true, force: true }));

test('every sample type-checks against the built package', () => {
  expect(samples[0].path).toBe('README.md');
  expect(simulations).not.toEqual([]);
  expect(compiled).toMatchObject({ stdout: '', exitCode: 0 });
});

test.each(simulations)('the sample at $path:$line runs', async ({ name }) => {
  const { stderr, exitCode } = await execaNode(join(folder, `${name}.js`), { reject: false });
  expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 });
});
