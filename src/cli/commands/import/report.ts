import type { Inventory } from '../../../airflow/import/inventory.js';
import type { Note } from '../../../airflow/import/notes.js';
import type { Translation } from '../../../airflow/import/translate.js';
import { listOf, plural } from '../../../core/base/words.js';
import { commandLine, paragraphs, shellWord } from '../../render/text.js';

/** A note, with the DAG or the asset that it is about. */
interface Remark extends Note {
  dag?: string;
  asset?: string;
}

export interface ImportReport {
  /** Null if there was nothing to write. */
  file: string | null;
  airflow: { url: string; version: string };
  dags: string[];
  assets: string[];
  leftOut: Inventory['leftOut'];
  brokenFiles: string[];
  notes: Remark[];
}

/** Each applies to all DAGs, so it is not repeated at each in the file. */
const FOR_ALL_DAGS = [
  "In tasks that you move here, every run has a ctx.ds, which is a day in the schedule's zone. Airflow's ds is the day in UTC, and a run with no logical date has none.",
  'Events that arrive while a DAG is paused count, and start a run when you resume it. A run takes all pending events.',
  'Tasks, retries, pools, timeouts and callbacks stay in Airflow, with the original.',
];

const MOVING = [
  '  4. Move one DAG at a time, as the guide "Moving from Airflow" describes. The order matters:',
  '     a. Right after a run in Airflow, drop the events that it has run, or they run again: tidegate discard DAG',
  '        With catchup, mark its ticks too: tidegate backfill DAG --from FIRST --to LAST --mark-done',
  '     b. Pause the original at once, give it schedule=None, and then unpause it.',
  '     c. Let Tidegate start it: tidegate resume DAG',
];

export function reportOf(
  url: string,
  file: string | null,
  inventory: Inventory,
  translation: Translation,
): ImportReport {
  const { dags, assets, notes } = translation;
  return {
    file,
    airflow: { url, version: inventory.version },
    dags: dags.map(({ id }) => id),
    assets: assets.map(({ uri }) => uri),
    leftOut: inventory.leftOut,
    brokenFiles: inventory.brokenFiles,
    notes: [
      ...dags.flatMap((dag) => dag.notes.map((note) => ({ dag: dag.id, ...note }))),
      ...assets.flatMap((asset) => asset.notes.map((note) => ({ asset: asset.uri, ...note }))),
      ...notes,
    ],
  };
}

export function reportLines({ file, airflow, dags, assets, leftOut, brokenFiles, notes }: ImportReport): string[] {
  const source = `Airflow ${airflow.version} at ${airflow.url}`;
  const ofKind = (kind: Note['kind']): [string, string | undefined][] =>
    notes.filter((note) => note.kind === kind).map(({ text, dag, asset }) => [text, dag ?? asset]);
  const general = dags.length > 0 ? FOR_ALL_DAGS.map((text): [string, string] => [text, 'All DAGs']) : [];
  const broken = 'Airflow fails to load these files, so their DAGs may be missing or out of date.';
  return paragraphs(
    [
      file === null
        ? `${source} has no DAGs or assets to import, so nothing was written. Check that this user may read them.`
        : `Wrote ${plural(dags.length, 'DAG')} and ${plural(assets.length, 'asset')} to ${file}, from ${source}.`,
    ],
    section('Not imported', [
      ...leftOut.map(({ id, reason }): [string, string] => [reason, id]),
      ...brokenFiles.map((name): [string, string] => [broken, name]),
    ]),
    section('Not translated', ofKind('untranslated')),
    section('What will behave differently', [...general, ...ofKind('differs')]),
    file === null ? [] : nextSteps(file, airflow.url, dags.length > 0),
  );
}

/** Each text once, below the names of all that it is about. */
function section(title: string, entries: [text: string, name: string | undefined][]): string[] {
  const names = new Map<string, string[]>();
  for (const [text, name] of entries) {
    if (!names.has(text)) names.set(text, []);
    if (name !== undefined) names.get(text)?.push(name);
  }
  const groups = new Map<string, string[]>();
  for (const [text, about] of names) {
    const heading = listOf(about) || 'Assets';
    if (!groups.has(heading)) groups.set(heading, []);
    groups.get(heading)?.push(text);
  }
  const lines = [...groups].flatMap(([heading, texts]) => [`  ${heading}`, ...texts.map((text) => `    - ${text}`)]);
  return lines.length > 0 ? [title, ...lines] : [];
}

function nextSteps(file: string, url: string, hasDags: boolean): string[] {
  const connection = shellWord(url.replace('//', '//USER:PASSWORD@'));
  return [
    'Next',
    `  1. Read the comments in the file, and check it: ${commandLine('check', file)}`,
    `  2. Give Tidegate a login with Airflow's role User: export TIDEGATE_CONN_AIRFLOW=${connection}`,
    `  3. Watch Airflow's events arrive, while every DAG is paused: ${commandLine('dev', file)}`,
    ...(hasDags ? MOVING : []),
  ];
}
