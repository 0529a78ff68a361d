import type { DeadLetter, ReplayReport, WatcherDescription } from '../../client/index.js';
import { plural } from '../../core/base/words.js';
import { commandLine, indented, paragraphs, sparseTable, time } from './text.js';

const GAPS_SHOWN = 3;
const PROBLEMS_SHOWN = 10;
const PROBLEM_VERBS = { read: 'may get no events for', send: 'is not sending the events of' };

/** A watcher's project is shown only where its name alone would not do. */
function isAmbiguous({ name }: WatcherDescription, all: WatcherDescription[]): boolean {
  return all.filter((other) => other.name === name).length > 1;
}

export function watcherTable(watchers: WatcherDescription[]): string[] {
  return sparseTable(watchers, {
    WATCHER: ({ name }) => name,
    PROJECT: (watcher) => (isAmbiguous(watcher, watchers) ? watcher.project : null),
    STATE: ({ state }) => state,
    SINCE: ({ since }) => time(since),
    'LAST MESSAGE': ({ lastMessage }) => (lastMessage ? time(lastMessage.at) : '-'),
    LAG: ({ lag }) => lag ?? '-',
    'DEAD LETTERS': ({ deadLetters }) => deadLetters,
    LOST: ({ lost }) => lost || null,
  });
}

export function watcherProblems(watchers: WatcherDescription[]): string[] {
  return [
    ...watchers.flatMap(({ name, state, error }) => (error === null ? [] : [`watcher ${name} is ${state}: ${error}`])),
    ...watchers.flatMap(assetProblemLines),
    ...watchers.flatMap(gapLines),
    ...deadLetterHints(watchers),
  ];
}

function assetProblemLines({ name, problems = [] }: WatcherDescription): string[] {
  const more = problems.length - PROBLEMS_SHOWN;
  return [
    ...problems
      .slice(0, PROBLEMS_SHOWN)
      .map(({ asset, kind, message }) => `watcher ${name} ${PROBLEM_VERBS[kind]} ${asset}: ${message}`),
    ...(more > 0 ? [`watcher ${name} has ${plural(more, 'more problem')} with assets, which --json lists.`] : []),
  ];
}

function gapLines({ name, gaps }: WatcherDescription): string[] {
  const earlier = gaps.length - GAPS_SHOWN;
  return [
    ...(earlier > 0 ? [`watcher ${name} has ${plural(earlier, 'earlier gap')}, which --json lists.`] : []),
    ...gaps.slice(-GAPS_SHOWN).map(({ at, message }) => `watcher ${name} found a gap at ${time(at)}: ${message}`),
  ];
}

export function deadLetterHints(watchers: WatcherDescription[]): string[] {
  return watchers
    .filter(({ deadLetters }) => deadLetters > 0)
    .map((watcher) => {
      const { name, project, deadLetters } = watcher;
      const command = commandLine(
        'dead-letters',
        name,
        ...(isAmbiguous(watcher, watchers) ? ['--project', project] : []),
      );
      return `watcher ${name} has ${plural(deadLetters, 'dead letter')}. List them with: ${command}`;
    });
}

export function deadLettersLines(letters: DeadLetter[]): string[] {
  if (letters.length === 0) return ['No dead letters.'];
  return paragraphs(
    ...letters.map(({ seq, at, asset, id, error, bytes, preview }) => [
      `Dead letter ${seq}, of ${time(at)}, for ${asset}`,
      `  message  ${id}`,
      ...indented(error, '  error    ', '         | '),
      ...(bytes > 0 ? [`  body     ${plural(bytes, 'byte')}: ${preview}`] : []),
    ]),
  );
}

export function replayLines({ replayed, superseded, failed, errors }: ReplayReport): string[] {
  return [
    `Replayed ${plural(replayed, 'dead letter')}.`,
    ...(superseded ? [`  ${superseded} more gave no event, because the file has a newer version.`] : []),
    ...errors.map(({ seq, error }) => `  ${seq} failed again: ${error}`),
    ...(failed > errors.length ? [`  and ${failed - errors.length} more`] : []),
  ];
}
