import { mkdir, mkdtemp, readdir, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { execa } from 'execa';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loadModule as bundleAndRun, type LoadError } from '../../src/code/load.js';
import { importBundle } from '../../src/tasks/node/import-bundle.js';

type Files = Record<string, string>;

const root = fileURLToPath(new URL('../..', import.meta.url));

async function project(files: Files): Promise<string> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'tidegate é #1 ')));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
  return folder;
}

const run = async ({ code, entry }, hash) => ({ exports: await importBundle(code, entry), hash });
const loadModule = (file) => bundleAndRun(file, run).then(({ result, files }) => ({ ...result, files }));

async function load(files: Files, entry = 'dags.ts') {
  const folder = await project(files);
  return { folder, ...(await loadModule(join(folder, entry))) };
}

/** Runs `code` in plain Node, with `loadModule` taken from a stand-in for the installed package. */
async function inNode(files: Files, code: string): Promise<string> {
  const installed = await project({
    'package.json': '{"type":"module"}',
    'dist/joined/index.js': 'export const name = "running";',
    'dist/joined/client.js': 'export const name = "client";',
    'dist/joined/testing.js': 'export const name = "testing";',
  });
  await symlink(join(root, 'node_modules'), join(installed, 'node_modules'));
  const outfile = join(installed, 'dist/code/load.js');
  const contents = `
    import { importBundle } from './src/tasks/node/import-bundle.js';
    import { loadModule as load } from './src/code/load.js';
    export const loadModule = (file) =>
      load(file, ({ code, entry }) => importBundle(code, entry)).then(({ result, files }) => ({ exports: result, files }));`;
  await build({
    stdin: { contents, resolveDir: root },
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  const [cwd, TMPDIR] = [await project(files), await project({})];
  const before = await readdir(cwd, { recursive: true });
  const script = `import { loadModule } from "${pathToFileURL(outfile)}"; ${code}`;
  const { stdout } = await execa(process.execPath, ['--input-type=module', '-e', script], { cwd, env: { TMPDIR } });
  expect(await readdir(cwd, { recursive: true })).toEqual(before);
  expect(await readdir(TMPDIR)).toEqual([]);
  return stdout;
}

describe('loading a definitions file', { timeout: 30_000 }, () => {
  for (const manifest of [undefined, '{}', '{"type":"module"}', '{"type":"commonjs"}']) {
    it.each(['ts', 'mts', 'js', 'mjs'])(`loads .%s with package.json ${manifest}`, async (extension) => {
      const text = '\uFEFF#!/usr/bin/env node\r\nexport const a = await Promise.resolve(typeof __dirname);\r\n';
      const files = { [`dags.${extension}`]: text, ...(manifest && { 'package.json': manifest }) };
      expect((await load(files, `dags.${extension}`)).exports).toEqual({ a: 'string' });
    });
  }

  it('sees each save, and lists the files to watch', async () => {
    const first = await load({
      'dags.ts': 'export { n } from "@/n.js"; export { default as m } from "./m.json";',
      'lib/n.ts': 'export const n: number = 1;',
      'm.json': '1',
      'tsconfig.json': '{"compilerOptions":{"paths":{"@/*":["./lib/*"]}}}',
    });
    expect(first.files.map((path) => relative(first.folder, path))).toEqual(['dags.ts', 'lib/n.ts', 'm.json']);
    await writeFile(join(first.folder, 'lib/n.ts'), 'export const n: number = 2;');
    const second = await loadModule(join(first.folder, 'dags.ts'));
    expect([first.exports.n, second.exports.n]).toEqual([1, 2]);
    expect(second.hash).not.toBe(first.hash);
  });

  it('hashes the same code alike in any folder, with any line ending', async () => {
    const text = 'import "zod";\nexport const url = import.meta.url;\n';
    const windows = `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    expect((await load({ 'dags.ts': text })).hash).toBe((await load({ 'dags.ts': windows })).hash);
  });

  it('runs each file as if in place', async () => {
    const { folder, exports } = await load({
      'dags.ts': `
        export * from './lib/where.js';
        export { default as old } from './lib/old.cjs';
        import { createRequire } from 'node:module';
        const require = createRequire(import.meta.url);
        const __dirname = 'mine';
        export const own = [__dirname, require('./lib/data.json'), import.meta.dirname];`,
      'lib/where.ts': `
        const { url, filename } = import.meta;
        const data = './data.json';
        export const where = [url, filename, import.meta.dirname, __dirname, __filename];
        export const found = [require(data), require.resolve('./data.json'), import.meta.resolve(data)];`,
      'lib/old.cjs': 'module.exports = require("node:path").basename(__dirname);',
      'lib/data.json': '7',
    });
    const [lib, file, data] = [join(folder, 'lib'), join(folder, 'lib/where.ts'), join(folder, 'lib/data.json')];
    expect(exports).toEqual({
      own: ['mine', 7, folder],
      old: 'lib',
      where: [pathToFileURL(file).href, file, lib, lib, file],
      found: [7, data, pathToFileURL(data).href],
    });
  });

  it('resolves packages as Node would from the importing file, and prefers the zod it finds', async () => {
    const files = {
      'dags.ts': 'export * from "./lib/use.js"; export { z } from "zod";',
      'lib/use.ts': `
        export { how } from 'dual';
        export const required = require('dual').how;
        export const optional = await import('absent').catch(() => 'none');`,
      'lib/node_modules/dual/package.json': '{"exports":{"module":"./no.js","import":"./a.mjs","require":"./b.js"}}',
      'lib/node_modules/dual/a.mjs': 'export const how = "import";',
      'lib/node_modules/dual/b.js': 'exports.how = "require";',
      'node_modules/zod/index.js': 'exports.z = "theirs";',
    };
    const code =
      'const { exports, files } = await loadModule("dags.ts"); console.log(JSON.stringify([exports, files.length]))';
    const exports = { how: 'import', required: 'require', optional: 'none', z: 'theirs' };
    expect(JSON.parse(await inNode(files, code))).toEqual([exports, 2]);
  });

  it('supplies the running Tidegate, and our zod', async () => {
    const files = {
      'dags.ts': `
        import { name as a } from 'tidegate';
        import { name as b } from 'tidegate/client';
        import { name as c } from 'tidegate/testing';
        import { z } from 'zod';
        console.log(a, b, c, z.string().parse('zod'));`,
      'node_modules/tidegate/index.js': 'exports.name = "another copy";',
    };
    expect(await inNode(files, 'await loadModule("dags.ts")')).toBe('running client testing zod');
  });

  it("names the user's file and line in a later stack trace", async () => {
    const files = {
      'dags.ts': 'export * from "./lib/task.js";',
      'lib/task.ts': 'type A = 1;\n\nexport function task() {\n  throw new Error(__dirname);\n}',
    };
    const code = 'try { (await loadModule("dags.ts")).exports.task() } catch (error) { console.log(error.stack) }';
    expect(await inNode(files, code)).toMatch(/at .*task \(.*lib\/task\.ts:4:9\)/);
  });

  it('cleans up after a file that exits', async () => {
    await inNode({ 'dags.ts': 'process.exit(0);' }, 'await loadModule("dags.ts")');
  });

  const ours = 'throw Object.assign(new Error(\'dag "x": bad\'), { [Symbol.for("tidegate.error")]: true });';
  it.each<[string, Files, RegExp]>([
    ['a missing file', {}, /^dags\.ts: no such file/],
    ['a folder', { 'dags.ts/a': '' }, /^dags\.ts: this is a folder/],
    ['a syntax error', { 'dags.ts': 'const é = __dirname + ;' }, /^dags\.ts:1:23: Unexpected ";"$/],
    ['one in an import', { 'dags.ts': 'import "./a/b"', 'a/b.ts': '\nlet = = 1' }, /^dags\.ts: a\/b\.ts:2:7: /],
    ['a missing import', { 'dags.ts': 'import "./gone.js"' }, /^dags\.ts:1:8: Could not resolve "\.\/gone\.js"$/],
    ['a missing package', { 'dags.ts': 'import "@a/b/c"' }, /^dags\.ts:1:8: cannot find .*"npm install @a\/b"\.$/],
    ['a missing require', { 'dags.ts': 'require("absent")' }, /^dags\.ts: Cannot find module 'absent'[^\n]*$/],
    ['a wrong entry point', { 'dags.ts': 'import "tidegate/clent"' }, /Did you mean "tidegate\/client"/],
    ['a missing export', { 'dags.ts': 'export { no } from "tidegate"' }, /^dags\.ts: The .* 'tidegate' .* named 'no'/],
    ['an exception', { 'dags.ts': '\n\nthrow new Error("no key")' }, /^dags\.ts: no key \(at dags\.ts:3\)$/],
    ['a thrown null', { 'dags.ts': 'throw null' }, /^dags\.ts: null$/],
    ['a bad definition', { 'dags.ts': ours }, /^dags\.ts: dag "x": bad$/],
  ])('explains %s', async (_, files, expected) => {
    const code = 'await loadModule("dags.ts").catch((e) => console.log(JSON.stringify([e.code, e.message])))';
    expect(JSON.parse(await inNode(files, code))).toEqual(['invalid', expect.stringMatching(expected)]);
  });

  it('lists the files to watch even when it fails', async () => {
    const folder = await project({ 'dags.ts': 'import "./broken.js"', 'broken.ts': '(' });
    const error = (await loadModule(join(folder, 'dags.ts')).catch((thrown) => thrown)) as LoadError;
    expect(error.files).toEqual([join(folder, 'broken.ts'), join(folder, 'dags.ts')]);
  });
});
