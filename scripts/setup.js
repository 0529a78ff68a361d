import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

/** @param {string} path */
function modifiedAt(path) {
  return statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** @param {import('node:child_process').SpawnSyncReturns<unknown>} result */
function exitOnFailure({ status, error }) {
  if (error) console.error(error.message);
  if (status !== 0) process.exit(status ?? 1);
}

// npm writes its own copy of the lock file last, so an interrupted install counts as none.
if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
  console.error('Installing dependencies');
  // The build needs the development dependencies, whatever NODE_ENV says. On Windows, npm needs a shell.
  exitOnFailure(spawnSync('npm ci --include=dev --no-audit --no-fund', { cwd: root, stdio: 'inherit', shell: true }));
}
exitOnFailure(spawnSync(process.execPath, [join(root, 'scripts/build.js')], { stdio: 'inherit' }));
