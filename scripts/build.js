import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
// Written last, so it is there only if the whole build succeeded.
const bundle = join(dist, 'workflow-bundle.js');
const { resolve } = createRequire(import.meta.url);
const ZOD_LOCALES = join(dirname(resolve('zod/package.json')), 'v4/locales/index.js');

/** @param {string} path */
function modifiedAt(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function isFresh() {
  // Folders count, since only their times show a deletion. So does the lock file: a worker refuses a bundle made by
  // another version of the SDK.
  const sources = ['src', 'web'].flatMap((folder) => [
    folder,
    ...readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).map((name) => `${folder}/${name}`),
  ]);
  const scripts = ['scripts/build.js', 'scripts/join-modules.js'];
  const inputs = [...sources, ...scripts, 'package.json', 'package-lock.json', 'tsconfig.json'];
  const builtAt = modifiedAt(bundle);
  return inputs.every((input) => modifiedAt(join(root, input)) < builtAt);
}

function compile() {
  const typescript = dirname(resolve('typescript/package.json'));
  // The compiler is a Go program, and would spend much of its short life collecting garbage.
  const env = { GOGC: '400', ...process.env };
  const { status } = spawnSync(process.execPath, [join(typescript, 'bin/tsc')], { cwd: root, env, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
  cpSync(join(root, 'src/tasks/processes/watchdog.sh'), join(dist, 'tasks/processes/watchdog.sh'));
}

async function bundleEntries() {
  const { joinModules } = await import('./join-modules.js');
  await joinModules(dist).catch(() => process.exit(1));
  chmodSync(join(dist, 'cli/main.js'), 0o755);
}

async function bundlePage() {
  const { build } = await import('esbuild');
  await build({
    absWorkingDir: join(root, 'web'),
    entryPoints: [
      { in: 'src/main.tsx', out: 'app' },
      { in: 'src/styles/index.css', out: 'app' },
      { in: 'index.html', out: 'index' },
      { in: 'icon.svg', out: 'icon' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: join(dist, 'web'),
    bundle: true,
    minify: true,
    format: 'esm',
    logLevel: 'warning',
  }).catch(() => process.exit(1));
}

/** @param {{ resourcePath: string }} module */
function sourceName({ resourcePath }) {
  return `tidegate/${resourcePath.replace(root, '')}`;
}

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(dist, 'workflows/index.js'),
    payloadConverterPath: join(dist, 'workflows/payload-converter.js'),
    workflowInterceptorModules: ['task-ends.js', 'late-signals.js'].map((name) =>
      join(dist, 'temporal/workarounds/sandbox', name),
    ),
    preloadModules: [join(dist, 'workflows/preload.js')],
    logger: new DefaultLogger('WARN'),
    // The bundle ships in the package, so it must not name this machine's folders. Numbered modules also keep them out
    // of the ids that webpack gives to ignored imports.
    webpackConfigHook: (config) => ({
      ...config,
      context: root,
      // Everything is JavaScript by now, and the SDK's loaders would only read the packages' source maps.
      module: { ...config.module, rules: [] },
      // zod's messages in other languages are a fifth of the bundle, which each worker loads three times.
      resolve: { ...config.resolve, alias: { ...config.resolve?.alias, [ZOD_LOCALES]: false } },
      optimization: { ...config.optimization, moduleIds: 'natural' },
      output: { ...config.output, pathinfo: false, devtoolModuleFilenameTemplate: sourceName },
      devtool: 'inline-nosources-source-map',
    }),
  });
  const { withLocalBuiltIns } = await import('../dist/temporal/workarounds/bundle.js');
  writeFileSync(bundle, withLocalBuiltIns(code));
}

if (!isFresh()) {
  // Standard output belongs to the caller: `npm pack --json` runs this script.
  console.error('Building Tidegate');
  const startedAt = new Date();
  rmSync(dist, { recursive: true, force: true });
  compile();
  await Promise.all([bundleEntries(), bundlePage()]);
  await bundleWorkflows().catch((error) => {
    console.error(`The workflows could not be bundled: ${error.message}`);
    process.exit(1);
  });
  // A file saved during the build must count as newer than it.
  utimesSync(bundle, startedAt, startedAt);
}
