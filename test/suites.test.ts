import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import all from '../vitest.config.js';
import integrations from '../vitest.integrations.config.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const INTEGRATION = '**/*.integration.test.ts';
/** What gets a test its broker, database, browser or installed package. */
const PROVIDERS = /^(scripts\/(servers|install|kafka-client|browser|airflow\/server)\.js|test\/ship\/support\.ts)$/;

const names = readdirSync(join(root, 'test'), { recursive: true, encoding: 'utf8' }).map((name) => `test/${name}`);

/** The providers that these files import, directly or through a helper. */
async function providersOf(entryPoints) {
  const onlyTestCode = {
    name: 'only-test-code',
    setup: (bundler) => bundler.onResolve({ filter: /^[^.]|\/(src|dist|examples)\// }, leaveOut),
  };
  const leaveOut = ({ kind }) => (kind === 'entry-point' ? undefined : { external: true });
  const options = { bundle: true, format: 'esm', outdir: 'unused', write: false, logLevel: 'silent' } as const;
  const built = await build({ ...options, absWorkingDir: root, entryPoints, metafile: true, plugins: [onlyTestCode] });
  return Object.entries(built.metafile.outputs).flatMap(([, { entryPoint, inputs }]) =>
    Object.keys(inputs).flatMap((input) => (PROVIDERS.test(input) ? [`${entryPoint} needs ${input}`] : [])),
  );
}

test('every test file is in exactly one of "npm test" and "npm run test:integrations"', () => {
  const { scripts } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  expect(all.test.include).toEqual(['test/**/*.test.ts']);
  expect(scripts.test.split('vitest run ')[1]).toBe(`--exclude "${INTEGRATION}"`);
  expect(integrations.test.include).toEqual([`test/${INTEGRATION}`]);
  expect(names.filter((name) => /\.(test|spec)\.\w+$/.test(name) && !name.endsWith('.test.ts'))).toEqual([]);
});

test('only a file named *.integration.test.ts needs a broker, a database, a browser or an install', async () => {
  expect(await providersOf(['test/watchers/conformance.integration.test.ts'])).not.toEqual([]);
  expect(await providersOf(names.filter((name) => /(?<!\.integration)\.test\.ts$/.test(name)))).toEqual([]);
});
