// Node spends more time finding and linking hundreds of small modules than running them. So what users start or import
// is joined into a few files. Packages stay outside, and nothing is minified, so stack traces keep their names.
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { build } from 'esbuild';

/** They are built together, so that a process has one copy of each module. Every file is one folder below `dist`. */
const ENTRIES = {
  'cli/main': 'cli/main.js',
  'joined/task': 'tasks/node/main.js',
  'joined/index': 'index.js',
  'joined/client': 'client/index.js',
  'joined/watchers': 'watchers/index.js',
  'joined/dbt': 'dbt/index.js',
  'joined/testing': 'testing/index.js',
};

/**
 * Leaves each module the `import.meta.url` of the place where it was compiled to, from which it finds other files.
 * @param {string} dist
 * @returns {import('esbuild').Plugin}
 */
function ownUrls(dist) {
  return {
    name: 'own-urls',
    setup({ onLoad }) {
      onLoad({ filter: /\.js$/ }, async ({ path }) => {
        const place = JSON.stringify(`../${relative(dist, path).replaceAll('\\', '/')}`);
        const code = await readFile(path, 'utf8');
        return { contents: code.replaceAll('import.meta.url', `new URL(${place}, import.meta.url).href`) };
      });
    },
  };
}

/** @param {string} dist */
export async function joinModules(dist) {
  await build({
    absWorkingDir: dist,
    entryPoints: Object.entries(ENTRIES).map(([out, path]) => ({ in: join(dist, path), out })),
    outdir: dist,
    allowOverwrite: true,
    chunkNames: 'joined/[name]-[hash]',
    bundle: true,
    splitting: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    logLevel: 'warning',
    plugins: [ownUrls(dist)],
  });
}
