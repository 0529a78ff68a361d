import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import os from 'node:os';
import { join, relative } from 'node:path';
import { RULES } from '../../dist/model/base/rules.js';
import { captureExecutions, captureReadings } from './capture.js';
import { writeCorpus } from './corpus.js';
import { recordFolder } from './folder.js';
import { HOST, leaksIn } from './leaks.js';
import { remoteWork } from './remote.js';
import { play } from './scenarios.js';
import { scrubExecution, scrubFiles } from './scrub.js';
import { openWorld, projectFile } from './world.js';

/**
 * Records a corpus, and puts it in the folder `target` only once it is whole and tells nothing of this machine.
 * @param {string} target
 * @param {(end: () => unknown) => void} atEnd
 */
export async function record(target, atEnd) {
  const scratch = realpathSync(mkdtempSync(join(os.tmpdir(), 'tidegate-record-')));
  atEnd(() => rmSync(scratch, { recursive: true, force: true }));
  const [home, draft] = [join(scratch, 'project'), join(scratch, 'corpus')];
  const { hostname } = os;
  // Temporal's SDK signs all that it sends with the host's name, even where that cannot be scrubbed afterwards.
  os.hostname = () => HOST;
  // The audit trail would otherwise name this machine's user.
  process.env.TIDEGATE_USER = 'ann';

  console.error('Recording a .tidegate folder');
  const recorded = await recordFolder(home);
  console.error('Playing the scenarios');
  const world = await openWorld(atEnd);
  await play(world, await remoteWork(atEnd));
  console.error('Reading the histories');
  const executions = (await captureExecutions(world.temporal)).map(scrubExecution);
  const readings = await captureReadings(world.tidegate);
  os.hostname = hostname;

  mkdirSync(draft);
  writeCorpus(draft, { rules: RULES, executions, readings, files: scrubFiles(recorded, home) });
  for (const name of ['definitions.js', 'jobs.py', 'small.js']) cpSync(projectFile(name), join(draft, name));
  const leaks = leaksIn(draft);
  if (leaks.length > 0) throw new Error(`it would tell of this machine:\n${leaks.slice(0, 10).join('\n')}`);
  rmSync(target, { recursive: true, force: true });
  cpSync(draft, target, { recursive: true });
  console.log(`Recorded ${executions.length} histories in ${relative('.', target)}`);
}
