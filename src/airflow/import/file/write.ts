import { isoInZone, parseInZone } from '../../../core/time/zone.js';
import { DAY, HOUR, iso, MINUTE, SECOND } from '../../../model/base/time.js';
import type { ScheduleSpec } from '../../../model/dags/schedule.js';
import type { ImportedAsset } from '../assets.js';
import type { ConditionTree } from '../condition.js';
import { DEFAULT_ACTIVE_RUNS, type ImportedDag } from '../describe.js';
import type { Note } from '../notes.js';
import type { Translation } from '../translate.js';
import { type Code, call, comment, field, format, list, literal, object, paragraph } from './code.js';
import { endingsOf, Names } from './names.js';

/** The name of the connection that the file uses. */
const CONNECTION = 'airflow';
const TASK = 'run_in_airflow';

const HEADER = `// Imported from Airflow by "tidegate import airflow". It is yours to edit.
//
// Each asset mirrors its events from Airflow. Each DAG starts paused, and its one task runs the original in Airflow.
// The outlets are optional: they show who updates an asset, while the events come from the mirror, and so only once.
// A paused DAG collects the events that Airflow runs, and would run them again. Before you resume one, follow the guide
// "Moving from Airflow": discard those events, give the original schedule=None, and leave it unpaused there.`;

const LABELS: Record<Note['kind'], string> = { untranslated: 'Not translated:', differs: 'Note:' };

/** The text of a definitions file. */
export function writeDefinitions({ assets, aliases, dags }: Translation): string {
  const writer = new Writer();
  const blocks = [
    assets.map((asset) => writer.asset(asset)).join('\n'),
    aliases.map((alias) => writer.alias(alias)).join('\n'),
    ...dags.map((dag) => writer.dag(dag)),
  ];
  return `${[HEADER, writer.imports(), ...blocks].filter(Boolean).join('\n\n')}\n`;
}

class Writer {
  readonly #names = new Names();
  readonly #assets = new Map<string, string>();
  readonly #aliases = new Map<string, string>();
  readonly #used = new Set<string>();

  /** Of what has been written so far. */
  imports(): string {
    const own = ['alias', 'all', 'any', 'asset', 'cron', 'dag', 'every'].filter((name) => this.#used.has(name));
    return [
      own.length > 0 ? `import { ${own.join(', ')} } from 'tidegate';` : 'export {};',
      ...(this.#used.has('airflow') ? ["import { airflow } from 'tidegate/watchers';"] : []),
      ...(this.#used.has('z.looseObject') ? ["import { z } from 'zod';"] : []),
    ].join('\n');
  }

  asset({ uri, name, meta, notes }: ImportedAsset): string {
    const constant = this.#names.take('Asset', ...endingsOf(name ?? uri));
    this.#assets.set(uri, constant);
    const watch = this.#call('airflow', literal({ connection: CONNECTION }));
    const options = fields({ name: name && literal(name), meta: meta && literal(meta), watch });
    return statement(constant, this.#call('asset', literal(uri), object(options)), notes);
  }

  alias(name: string): string {
    const constant = this.#names.take('Alias', name);
    this.#aliases.set(name, constant);
    return statement(constant, this.#call('alias', literal(name)), []);
  }

  dag({ id, airflowId, on, schedule, catchup, maxActiveRuns, facts, params, outlets, notes }: ImportedDag): string {
    const shape = params.map(({ name, code }) => field(name, code));
    const options = fields({
      description: facts.description && literal(facts.description),
      owner: facts.owner && literal(facts.owner),
      tags: facts.tags && literal(facts.tags),
      schedule: schedule && this.#schedule(schedule),
      on: on && this.#condition(on),
      catchup: catchup ? 'true' : undefined,
      maxActiveRuns: maxActiveRuns === DEFAULT_ACTIVE_RUNS ? undefined : literal(maxActiveRuns),
      startPaused: 'true',
      // Airflow, too, takes keys that no param declares.
      params: params.length > 0 ? this.#call('z.looseObject', object(shape, shape.length > 1)) : undefined,
      docs: facts.docs && paragraph(facts.docs),
    });
    const task = fields({
      connection: literal(CONNECTION),
      dag: literal(airflowId),
      outlets: outlets.length > 0 ? list(outlets.map((uri) => `${this.#assets.get(uri)}.optional()`)) : undefined,
    });
    const build = ['(d) => ', call('d.airflow', literal(TASK), object(task))];
    return statement(this.#names.take('Dag', id), this.#call('dag', literal(id), object(options), build), notes);
  }

  #call(name: string, ...args: Code[]): Code {
    this.#used.add(name);
    return call(name, ...args);
  }

  #condition(tree: ConditionTree): Code {
    if (tree.kind === 'asset') return this.#assets.get(tree.uri) as string;
    if (tree.kind === 'alias') return this.#aliases.get(tree.name) as string;
    this.#used.add(tree.kind);
    return { open: `${tree.kind}(`, items: tree.of.map((part) => this.#condition(part)), close: ')' };
  }

  #schedule(schedule: ScheduleSpec): Code {
    const { timezone, start, end, dataInterval } = schedule;
    const options = fields({
      timezone: timezone === 'UTC' ? undefined : literal(timezone),
      start: start === undefined ? undefined : literal(boundOf(start, timezone, 'start')),
      end: end === undefined ? undefined : literal(boundOf(end, timezone, 'end')),
      dataInterval: dataInterval === undefined ? undefined : literal(dataInterval === true || durationOf(dataInterval)),
    });
    const rest = options.length > 0 ? [object(options)] : [];
    if ('every' in schedule) return this.#call('every', literal(durationOf(schedule.every)), ...rest);
    const crons = literal(schedule.crons.length === 1 ? (schedule.crons[0] as string) : schedule.crons);
    return rest.length > 0 ? this.#call('cron', crons, ...rest) : crons;
  }
}

function fields(values: Record<string, Code | undefined>): Code[] {
  return Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [field(key, value)]));
}

function statement(constant: string, value: Code, notes: Note[]): string {
  const comments = notes.flatMap(({ kind, text }) => comment(LABELS[kind], text));
  return [...comments, format([`export const ${constant} = `, value, ';'])].join('\n');
}

/** The shortest text that a schedule in the zone reads as that instant. */
function boundOf(at: number, zone: string, edge: 'start' | 'end'): string {
  const full = isoInZone(at, zone);
  const texts = [10, 16, 19].map((length) => full.slice(0, length));
  return texts.find((text) => parseInZone(text, zone, edge) === at) ?? iso(at);
}

function durationOf(millis: number): string {
  const units = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND });
  const [unit, size] = units.find(([, each]) => millis % each === 0) ?? ['ms', 1];
  return `${millis / size}${unit}`;
}
