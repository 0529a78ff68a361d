import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa, execaNode } from 'execa';
import { expect, test } from 'vitest';

const root = fileURLToPath(new URL('..', import.meta.url));

/** The folders that each part of `src` may import, besides its own. */
const MAY_IMPORT = {
  'index.ts': ['model', 'define', 'tasks/kinds'],
  model: [],
  core: ['model'],
  define: ['model', 'core'],
  workflows: ['model', 'core'],
  temporal: ['model'],
  client: ['model', 'core', 'temporal'],
  watchers: ['model', 'temporal', 'client'],
  tasks: ['model', 'core', 'define', 'temporal', 'client', 'watchers'],
  dbt: ['model', 'core', 'define', 'watchers', 'tasks'],
  activities: ['model', 'core', 'define', 'temporal', 'client', 'watchers', 'tasks'],
  code: ['model', 'core', 'temporal', 'client', 'tasks'],
  workers: ['model', 'core', 'temporal', 'client', 'watchers', 'tasks', 'activities', 'code'],
  dev: ['model', 'client', 'code', 'workers'],
  testing: ['model', 'core', 'define', 'tasks'],
  http: ['model', 'core', 'temporal', 'client'],
  airflow: ['model', 'core', 'define', 'temporal', 'client', 'testing', 'http'],
  cli: ['model', 'temporal', 'client', 'tasks', 'code', 'workers', 'dev', 'testing', 'http', 'airflow'],
};

/** Pure helpers that decide nothing about a DAG, and that would otherwise be written twice. */
const EXCEPTIONS = {
  // A kind of task has one folder, for its builder method and for its work. See the test of what define loads.
  define: ['tasks/kinds/index.js', 'tasks/kinds/kind.js', 'tasks/kinds/env.js', 'tasks/kinds/python/kind.js'],
  // A task runs a DAG in Airflow. That client imports only the model.
  tasks: ['airflow/client'],
  // A test reads the nodes that its tasks report as a real run's are read.
  testing: ['client/runs/nodes.js'],
  // A source's glob means what a filter's does. The client of Airflow's API imports only the model.
  watchers: ['core/base/glob.js', 'airflow/client'],
  // The terminal words things as Temporal Web does, and draws ticks and calendars with no server.
  cli: ['core/dags/explain/tree.js', 'core/assets/wording.js', 'core/base/words.js', 'core/time'],
  // What must run in the sandbox to work around the SDK.
  workflows: ['temporal/workarounds/sandbox'],
};

/** The only folders that may use each of these packages. */
const HOMES_OF = {
  '@temporalio/worker': ['workers', 'temporal/workarounds/worker'],
  '@temporalio/workflow': ['workflows', 'temporal/workarounds/sandbox'],
};

/** They bring no zod with them, which would be most of the web UI's script. */
const FOR_THE_WEB_UI = [
  'model/assets/origin.js',
  'model/audit/actor.js',
  'model/base/ids.js',
  'model/base/read.js',
  'model/runs/task-spec.js',
  'model/runs/node-order.js',
  'model/runs/task-kinds.js',
  'model/repairs/order.js',
  'model/base/time.js',
  'model/base/sentences.js',
  'core/time/offsets.js',
  'core/time/keys.js',
  'model/dags/counts.js',
  'model/dags/many-inputs.js',
  'model/lists/states.js',
];

/** Imports of values and of types, re-exports and `import()`. The name is undefined where it is computed. */
function importsIn(code) {
  const found = code.matchAll(
    /^(?:import|export)( type)? (?:[\w\s{},*$]+ from )?'([^']+)'|\bimport\(\s*(?:'([^']+)')?/gm,
  );
  return [...found].map(([, type, fixed, dynamic]) => ({ name: fixed ?? dynamic, isType: type !== undefined }));
}

/** Paths are from `src`. `targets` are those of its relative imports. */
function filesIn(top) {
  return readdirSync(join(root, top), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => {
      const path = posix.relative('src', posix.join(top, name.replaceAll(sep, '/')));
      const code = readFileSync(join(root, top, name), 'utf8').replace(/^\s*(\/\/|\/?\*).*$/gm, '');
      const imports = importsIn(code);
      const targets = imports
        .filter((each) => each.name?.startsWith('.'))
        .map((each) => ({
          ...each,
          path,
          target: posix.relative('src', posix.join('src', posix.dirname(path), each.name)),
        }));
      return { path, folder: path.split('/')[0], code, imports: imports.map((each) => each.name), targets };
    });
}

const files = filesIn('src');
const byPath = new Map(files.map((file) => [file.path, file]));
const isIn = (target, part) => target === part || target.startsWith(`${part}/`);

test('every form of import is seen', () => {
  const code = [
    "import 'a';",
    "import type {\n  B,\n} from 'b';",
    "import c, * as all from 'c';",
    "export { type D } from 'd';",
    "export * from 'e';",
    "type F = typeof import('f');",
    "const g = await import(\n  'g'\n);",
    'await import(h);',
    "export const i = 'i';",
  ];
  expect(importsIn(code.join('\n')).map(({ name }) => name)).toEqual([...'abcdefg', undefined]);
});

test('each folder imports only the folders below it', () => {
  expect(Object.keys(MAY_IMPORT).sort()).toEqual([...new Set(files.map(({ folder }) => folder))].sort());
  const strays = files.flatMap(({ folder, targets }) => {
    const allowed = [folder, ...MAY_IMPORT[folder], ...(EXCEPTIONS[folder] ?? [])];
    return targets.filter(({ target }) => !allowed.some((part) => isIn(target, part)));
  });
  expect(strays).toEqual([]);
});

test.each(Object.entries(EXCEPTIONS))('%s needs each of its exceptions', (folder, parts) => {
  const targets = files.flatMap((file) => (file.folder === folder ? file.targets : []));
  expect(parts.filter((part) => !targets.some(({ target }) => isIn(target, part)))).toEqual([]);
});

test.each(Object.entries(HOMES_OF))('%s is imported only in %s', (name, homes) => {
  const users = files.filter(({ imports }) => imports.some((each) => each && isIn(each, name)));
  expect(new Set(users.map(({ path }) => homes.find((home) => isIn(path, home)) ?? path))).toEqual(new Set(homes));
});

test("only a user's own code, a kind of task and an optional peer are imported by a computed name", () => {
  const computing = files.filter(({ imports }) => imports.includes(undefined));
  expect(computing.map(({ path }) => path).sort()).toEqual([
    'tasks/attempts/perform.ts',
    'tasks/node/import-bundle.ts',
    'watchers/drivers/base/peers.ts',
  ]);
});

/** The files that `path` imports, directly or not. */
function reachedFrom(path, { types }) {
  const reached = new Set();
  const visit = (from) => {
    for (const { target, isType } of byPath.get(from)?.targets ?? []) {
      const next = target.replace(/\.js$/, '.ts');
      if (reached.has(next) || (isType && !types)) continue;
      reached.add(next);
      visit(next);
    }
  };
  visit(path);
  return [...reached];
}

test('no file imports itself in a circle, even for a type', () => {
  const paths = files.map(({ path }) => path);
  expect(paths.filter((path) => reachedFrom(path, { types: true }).includes(path))).toEqual([]);
});

test("a definitions file loads each kind's builder method, and none of the worker's side", () => {
  const loaded = reachedFrom('index.ts', { types: false }).filter((path) => isIn(path, 'tasks'));
  expect(loaded).toContain('tasks/kinds/sensor/kind.ts');
  expect(loaded.filter((path) => !/^tasks\/kinds\/(\w+|\w+\/kind)\.ts$/.test(path))).toEqual([]);
});

test('no folder holds more than 20 files', () => {
  const folders = files.map(({ path }) => posix.dirname(path));
  expect([...new Set(folders)].filter((folder) => folders.filter((each) => each === folder).length > 20)).toEqual([]);
});

test("the web UI takes the client's types, and little else", () => {
  const taken = filesIn('web/src').flatMap(({ targets }) =>
    targets.filter(({ target }) => !target.startsWith('../web/')),
  );
  const isAllowed = ({ target, isType }) => (isType ? target === 'client/index.js' : FOR_THE_WEB_UI.includes(target));
  expect(taken.length).toBeGreaterThan(0);
  expect(taken.filter((each) => !isAllowed(each))).toEqual([]);
});

test('the core, and the model under it, use no Temporal, I/O, clock or chance', () => {
  const impure =
    /\b(Date\.now|Date\(\)|Math\.random|performance\.\w+|crypto\.\w+|process\.\w+|console\.\w+|set(Timeout|Interval|Immediate)\(|fetch\()/g;
  const uses = files
    .filter(({ folder }) => folder === 'core' || folder === 'model')
    .flatMap(({ path, code, imports }) =>
      [...imports.filter((name) => /^(node:|@temporalio\/)/.test(name)), ...(code.match(impure) ?? [])].map(
        (use) => `${path}: ${use}`,
      ),
    );
  expect(uses).toEqual([]);
});

test.each([
  ['tidegate', false],
  ['tidegate/client', false],
  ['tidegate/watchers', false],
  ['tidegate/dbt', false],
  ['tidegate/testing', false],
  ['../../dist/workers/worker.js', true],
])('importing %s loads the worker package: %s', async (entry, loads) => {
  const { stdout } = await execaNode(join(root, 'test/support/loaded-packages.js'), [entry]);
  expect(JSON.parse(stdout).includes('@temporalio/worker')).toBe(loads);
});

test('the joined entry points share one copy of each module', async () => {
  const script = `const [main, client] = await Promise.all([import('tidegate'), import('tidegate/client')]);
    console.log(typeof main.TidegateError, main.TidegateError === client.TidegateError);`;
  const { stdout } = await execa(process.execPath, ['--input-type=module', '-e', script], { cwd: root });
  expect(stdout).toBe('function true');
});
