import { transformSync } from 'esbuild';
import * as zod from 'zod';
import { writeDefinitions } from '../../../src/airflow/import/file/write.js';
import { scanSource } from '../../../src/airflow/import/python/declarations.js';
import { translate } from '../../../src/airflow/import/translate.js';
import { compileProject } from '../../../src/define/project.js';
import * as tidegate from '../../../src/index.js';
import * as watchers from '../../../src/watchers/index.js';

/** A DAG as it is read. `next` is its next run's time or interval, and `python` is its file. */
export function dagOf({ id = 'd', next = undefined, python = undefined, ...rest } = {}) {
  const [start, end = start] = [next ?? []].flat().map(Date.parse);
  return {
    ...{ id, file: 'dags.py', sourceKey: id, paused: false, owners: [], tags: [], defaultZone: 'UTC' },
    ...{ catchup: false, params: {}, next: next && { start, end }, declaration: python && scanSource(python)(id) },
    ...rest,
  };
}

function inventoryOf(dags, assets = []) {
  return {
    ...{ version: '3.1.8', ids: dags.map(({ id }) => id), whole: true, dags, leftOut: [], brokenFiles: [] },
    assets: assets.map((asset, id) => ({ id, name: asset.uri, extra: {}, producers: [], aliases: [], ...asset })),
  };
}

/** Runs a definitions file, and checks it as a deploy does. */
export function load(text) {
  const [module, packages] = [{ exports: {} }, { tidegate, 'tidegate/watchers': watchers, zod }];
  const { code } = transformSync(text, { loader: 'ts', format: 'cjs' });
  new Function('module', 'require', code)(module, (name) => packages[name]);
  return { values: module.exports, project: compileProject('imported', Object.values(module.exports)) };
}

/** The file for these DAGs and assets, and what it declares. */
export function imported(dags, assets = [], assumedZone = undefined) {
  const translation = translate(inventoryOf(dags, assets), assumedZone);
  const text = writeDefinitions(translation);
  const { project, values } = load(text);
  const notes = [...translation.dags, ...translation.assets, translation].flatMap((each) => each.notes);
  return {
    translation,
    text,
    project,
    values,
    spec: project.spec.dags[0],
    notes: notes.map((note) => note.text).join('\n'),
  };
}
