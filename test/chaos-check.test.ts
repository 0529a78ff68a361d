import { expect, test } from 'vitest';
import { check } from '../scripts/chaos/check.js';

const event = (id, partition = 'k0') => ({ id, partition, extra: { odd: id === 'l' } });

function addRun({ notes, runs }, dag, saw, from, partition = 'k0') {
  const span = { dag, run: `${dag}-${runs.filter((run) => run.dag === dag).length + 1}`, from, to: from + 10 };
  notes.push({ ...span, attempt: 2, worker: 0, partition, saw });
  runs.push({ ...span, status: 'COMPLETED' });
}

function addUnruly({ provoked, runs, bodies, failures }, dag, error, isUndisturbed = true, run = 'undisturbed') {
  const name = { dag, run };
  provoked.push({ ...name, isUndisturbed });
  runs.push({ ...name, from: 0, to: 10, status: 'COMPLETED' });
  bodies.push(...(error ? [name, name] : [name]));
  if (error) failures.push({ ...name, error });
}

/** A record in which all went well. */
function record() {
  const assets = ['left', 'right', 'hours', 'sites', 'watched', 'checked', 'mirrored'];
  const r = { acknowledged: Object.fromEntries(assets.map((name) => [name, [event(name[0])]])), notes: [], runs: [] };
  Object.assign(r, { provoked: [], bodies: [], failures: [], pulses: [], holds: [], outages: [], killed: 0 });
  addRun(r, 'join', { left: ['l'], right: ['r'] }, 0);
  addRun(r, 'keyed', { hours: ['h'], sites: ['s'] }, 0);
  addRun(r, 'odd', { left: ['l'] }, 0);
  addRun(r, 'first', { watched: ['w'] }, 10);
  addRun(r, 'second', { middle: ['first-1'] }, 20);
  addRun(r, 'third', { end: ['second-1'], right: ['r'] }, 30);
  r.acknowledged.checked.push(event('released'), event('replaced'));
  r.holds.push({ id: 'released', isReleased: true, behind: ['c'], to: 50 });
  r.holds.push({ id: 'replaced', isReleased: false, behind: [], to: 60 });
  addRun(r, 'guarded', { checked: ['c', 'released'] }, 50);
  addRun(r, 'audit', { checked: ['c', 'released', 'replaced'], mirrored: ['m'] }, 0);
  r.runs.push({ dag: 'remote', run: 'far', from: 0, to: 10, status: 'COMPLETED' });
  r.remote = [{ run: 'far', starts: 1 }];
  addUnruly(r, 'unruly-block');
  addUnruly(r, 'unruly-segfault', 'its process crashed (SIGSEGV).');
  return r;
}

function addKeyed(r, key, from) {
  for (const name of ['hours', 'sites']) r.acknowledged[name].push(event(`${name}-${key}`, key));
  if (from !== undefined) addRun(r, 'keyed', { hours: [`hours-${key}`], sites: [`sites-${key}`] }, from, key);
}

const noteOf = (r, dag) => r.notes.find((note) => note.dag === dag);
const addOutage = (r, kind) => r.outages.push({ kind, worker: 1, from: 0, to: 5 });

/** A first attempt on a worker that was cut off. */
function addCutOff(r, dag, from, to) {
  addOutage(r, 'partition');
  r.notes.push({ ...noteOf(r, dag), attempt: 1, worker: 1, from, to });
}

function addTenants(r, firstEndsAt) {
  const pulse = (worker, from, to) => r.pulses.push({ dag: 'tenant', run: 't', worker, from, to });
  for (const to of [1, firstEndsAt]) pulse(1, 0, to);
  pulse(2, 10, 11);
}

function addKilled(r, attempts) {
  r.killed = 1;
  for (const attempt of attempts) r.failures.push({ dag: 'odd', run: 'odd-1', attempt, error: 'killed (SIGKILL).' });
}

test.each([
  ['an attempt that was cut off and stopped in time', (r) => [addTenants(r, 9), addCutOff(r, 'second', 10, 19)]],
  [
    'attempts that ran on while their worker was frozen',
    (r) => [addTenants(r, 12), addCutOff(r, 'join', 0, 99), addOutage(r, 'freeze')],
  ],
  ['a failure for each process that was killed', (r) => addKilled(r, [1, 1])],
  [
    'a blocking task that ran once at its second try',
    (r) => {
      r.bodies.push(r.bodies[0]);
      addUnruly(r, 'unruly-block', undefined, true, 'again');
    },
  ],
  ['a run under a new id', (r) => [r.notes[0], r.runs[0]].map((span) => Object.assign(span, { dag: 'join-v1' }))],
])('the checker of the fault run accepts %s', (_, change) => {
  const sound = record();
  change(sound);
  expect(check(sound)).toEqual({ broken: [], outstanding: [], awaited: [] });
});

test('it accepts a lost attempt that ran on, and a join that waits for its other side', () => {
  const sound = record();
  sound.notes.push({ ...sound.notes[0], attempt: 1, to: 99 });
  sound.acknowledged.hours.push(event('h2', 'k1'));
  expect(check(sound)).toEqual({ broken: [], outstanding: [], awaited: [{ input: 'sites', key: 'k1', by: ['h2'] }] });
});

test('it accepts that a blocking task runs again if a fault may have struck its worker', () => {
  const sound = record();
  addUnruly(sound, 'unruly-block', 'its worker was lost.', false, 'struck');
  expect(check(sound)).toEqual({ broken: [], outstanding: [], awaited: [] });
});

test.each([
  ['first lost or left stranded', (r) => r.acknowledged.watched.push(event('w2'))],
  ['keyed (k1) lost or left stranded', (r) => addKeyed(r, 'k1')],
  ['odd ran twice', (r) => addRun(r, 'odd', { left: ['l'] }, 10)],
  ['odd past maxActiveRuns', (r) => addRun(r, 'odd', { left: [] }, 5)],
  ['the key k0 beside each other', (r) => addKeyed(r, 'k0', 5)],
  ['the pool pair', (r) => ['k1', 'k2'].map((key) => addKeyed(r, key, 5))],
  ['the pool mutex', (r) => Object.assign(r.notes[0], { to: 11 })],
  ['odd should not have had', (r) => Object.assign(r.acknowledged.left[0].extra, { odd: false })],
  ['(k0) should not have had', (r) => Object.assign(r.acknowledged.hours[0], { partition: 'k1' })],
  ['without both inputs', (r) => addRun(r, 'join', { left: [], right: [] }, 50)],
  ['saw different events', (r) => r.notes.push({ ...r.notes[2], attempt: 1, saw: { left: [] } })],
  ['did not succeed', (r) => Object.assign(r.runs[0], { status: 'FAILED' })],
  ['did not succeed', (r) => r.provoked.push({ dag: 'unruly-exit', run: 'never', isUndisturbed: true })],
  ['no harm of their own', (r) => r.failures.push({ ...r.failures[0], dag: 'odd', run: 'odd-1' })],
  ['no harm of their own', (r) => Object.assign(r.failures[0], { error: 'it ran out of memory.' })],
  ['ran too often', (r) => r.bodies.push(r.bodies[0])],
  ['failed too often or too seldom', (r) => r.failures.pop()],
  ['join ran twice', (r) => addRun(r, 'join-v1', { left: ['l'], right: ['r'] }, 50)],
  ['runs on a failing asset', (r) => Object.assign(r.holds[0], { to: 51 })],
  ['guarded should not have had', (r) => noteOf(r, 'guarded').saw.checked.push('replaced')],
  ['guarded lost or left stranded', (r) => noteOf(r, 'guarded').saw.checked.pop()],
  ['audit lost or left stranded', (r) => r.acknowledged.mirrored.push(event('m2'))],
  ['Airflow did not run once', (r) => r.remote.push(r.remote[0])],
  ['Airflow did not run once', (r) => r.remote.pop()],
  ['no harm of their own', (r) => addKilled(r, [1, 2])],
  ['before one that was cut off had stopped', (r) => addTenants(r, 12)],
  ['after their retry had begun', (r) => addCutOff(r, 'second', 40, 41)],
  ['the pool mutex', (r) => addCutOff(r, 'first', 1, 2)],
])('it catches a planted fault: %s', (message, plant) => {
  const planted = record();
  plant(planted);
  const { broken, outstanding } = check(planted);
  expect([...new Set([...broken, ...outstanding].map((finding) => finding.includes(message)))]).toEqual([true]);
});
