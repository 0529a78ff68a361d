import fc from 'fast-check';
import { AIRFLOW_DAG_ID } from '../../../src/model/base/ids.js';
import { dagOf } from './support.js';

const PIECES = [
  ...[
    '"',
    "'",
    '`',
    '$',
    '{',
    '$' + '{boom()}',
    '\\',
    '*/',
    '//',
    '</script>',
    '\n',
    '\r',
    '\t',
    ' ',
    '\0',
    '\x1b[31m',
  ],
  ...['\u2028', '\u2029', '\u202e', '\ufeff', '\ufffd', '\ud800', '😀', '한', 'é', '_', '-', '.', '1', 'a', 'A', '/'],
  ...['\nboom();', "');boom();('", ' @ts-expect-error ', 'x'.repeat(110), ' @ts-expect-error'.repeat(8)],
];
const WORDS = ['class', 'default', 'await', 'dag', 'asset', 'airflow', 'all', 'z', 'd', '__proto__', 'constructor'];
const ALIKE = ['a_b', 'a-b', 'a.b', 'aB', '_a_b', '__a_b', 'a_b_dag', '..', 'é'.repeat(60), `${'é'.repeat(60)}x`];

const text = fc.oneof(
  fc.constantFrom(...WORDS, ...ALIKE),
  fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => pieces.join('')),
);
const uri = fc.oneof(
  fc.constantFrom('s3://', 's3://b/k', 's3://b/k/', 's3://b/k#part', 'db://u:hunter2@h/t', 'db://h/t?password=hunter2'),
  text,
  text.map((path) => `s3://b/${path}`),
);
const value = fc.oneof(text, fc.integer(), fc.boolean(), fc.array(text), fc.constant('db://u:hunter2@h/t'));
const entries = (each) => fc.array(fc.tuple(text, each), { maxLength: 3 }).map(Object.fromEntries);
const type = fc.constantFrom(
  'string',
  'integer',
  'array',
  'object',
  ['null', 'string'],
  ['number', 'boolean'],
  'other',
);
const schema = fc.record({ type, enum: fc.array(text), minimum: fc.integer() }, { requiredKeys: [] });

const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof(
    { maxDepth: 3 },
    fc.record({ asset: fc.record({ uri }) }),
    fc.record({ asset_ref: fc.record({ name: text }) }),
    fc.record({ alias: fc.record({ name: fc.oneof(text, uri) }) }),
    fc.record({ all: fc.array(tie('expression'), { maxLength: 3 }) }),
    fc.record({ any: fc.array(tie('expression'), { maxLength: 3 }) }),
  ),
}));

const dag = fc.record({
  // Others are left out when Airflow is read.
  id: text.filter((id) => AIRFLOW_DAG_ID.test(id)),
  description: text,
  docs: text,
  owners: fc.array(text, { maxLength: 2 }),
  tags: fc.array(text, { maxLength: 3 }),
  timetable: fc.oneof(fc.constantFrom('Asset', 'Asset or 0 0 * * *', '@once', undefined), text),
  next: fc.constant('2026-10-18T00:00Z'),
  catchup: fc.boolean(),
  expression,
  params: entries(fc.record({ value: fc.option(value), description: text, schema })),
});

/** DAGs and assets in which every text is chosen to break out of its place, or to clash with another. */
export const awkwardAirflow = fc
  .record({
    dags: fc.uniqueArray(dag, { selector: ({ id }) => id, minLength: 1, maxLength: 6 }),
    assets: fc.array(fc.record({ uri, name: fc.oneof(text, uri), extra: entries(value), group: text }), {
      maxLength: 6,
    }),
  })
  .map(({ dags, assets }) => ({
    dags: dags.map(dagOf),
    assets: assets.map((asset, index) => ({ ...asset, producers: [dags[index % dags.length].id] })),
  }));
