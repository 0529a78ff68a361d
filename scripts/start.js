import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { tellStory } from '../examples/shop/story.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const cli = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));

const args = [cli, 'dev', 'examples/shop/dags.ts', '--project', 'shop', ...process.argv.slice(2)];
const dev = spawn(process.execPath, args, { cwd: root, stdio: ['ignore', 'pipe', 'inherit'] });
let stopping = false;
function stop() {
  if (!stopping) dev.kill();
  stopping = true;
}
// A second Ctrl-C reaches `dev` from the terminal.
process.on('SIGINT', stop).on('SIGTERM', stop);
// A signal sent to npm alone ends the shell between us, and goes no further.
const parent = process.ppid;
if (process.env.npm_lifecycle_event === 'start') setInterval(() => process.ppid === parent || stop(), 250);
dev.on('close', (code) => process.exit(process.exitCode ?? code ?? 1));

/** What `dev` says from its welcome on is held back until the story is told. */
let held = null;
const greeted = new Promise((resolve) => {
  let welcome = null;
  createInterface({ input: dev.stdout }).on('line', (line) => {
    if (welcome === null && held === null && line.startsWith('Tidegate is ready')) [welcome, held] = ['', []];
    if (welcome === null) return held && !stopping ? held.push(line) : console.log(line);
    welcome += `${line}\n`;
    if (!line.includes('npx tidegate status')) return;
    resolve(welcome);
    welcome = null;
  });
});

const welcome = await greeted;
const [, address] = /Temporal +(\d\S+)/.exec(welcome);
const [, uiUrl] = /Temporal Web +(\S+)/.exec(welcome);
const [, flags] = /npx tidegate status(.*)/.exec(welcome);
try {
  await tellStory({ address, cli });
  console.log(`
Tidegate is ready, and reloads examples/shop/dags.ts when you save. Ctrl-C stops it.

  Temporal      ${address}
  Temporal Web  ${uiUrl}
  Data          .tidegate (delete it to start afresh)

Next, in another terminal, publish the product file again. Orders that are waiting then join their day's sales:

  npx tidegate publish products --extra '{"file":"products.csv"}'${flags}
  npx tidegate runs${flags}
`);
  held = null;
} catch (error) {
  if (!stopping) {
    console.error([...held, `The example stopped: ${error.message}`].join('\n'));
    process.exitCode = 1;
    stop();
  }
}
