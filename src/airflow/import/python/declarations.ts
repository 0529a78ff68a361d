// Airflow's API tells neither a DAG's time zone nor the class of its timetable, so they are looked up in its file.
// The file is never run, and what is found here is believed only if Airflow's next run agrees with it.
import { isZone } from '../../../core/time/offsets.js';
import { type Argument, argumentsAt, isSign, splitAt, type Token, tokenise } from './tokens.js';

/** What a Python file says of a DAG. */
export interface Declaration {
  /** The zones that it names: those of its timetable if that has any, or else those of its dates. */
  zones: string[];
  /** The classes of the timetables that it calls. */
  timetables: string[];
  /** The DAG's own declaration was found, and takes nothing from elsewhere. Otherwise its zone may be another. */
  complete: boolean;
  /** The strings and the whole numbers that stand anywhere in the file. */
  literals: ReadonlySet<string>;
}

export type Declarations = (id: string) => Declaration;

interface Findings {
  zones: Set<string>;
  timetableZones: Set<string>;
  timetables: Set<string>;
  /** It uses a value that this file does not spell out. */
  open: boolean;
}

const TIMETABLE = /^[A-Z]\w*Timetable$/;
const SCHEDULES = ['schedule', 'schedule_interval', 'timetable'];
const DATES = ['start_date', 'default_args'];
/** Calls that bring no zone of their own. */
const PLAIN_CALLS =
  /^(?:datetime|DateTime|date|timedelta|duration|relativedelta|days_ago|timezone|ZoneInfo|dict|now|today|parse|Asset\w*|Dataset\w*|Timezone)$/;
const MAX_INDIRECTION = 20;

export function scanSource(source: string): Declarations {
  const tokens = tokenise(source);
  const scanner = new Scanner(assignmentsIn(tokens));
  const calls = new Map<string, Argument[][]>();
  for (const [id, given] of dagCallsIn(tokens, scanner)) calls.set(id, [...(calls.get(id) ?? []), given]);
  const literals = new Set(literalsIn(tokens));
  let wholeFile: Declaration | undefined;
  return (id) => {
    const [given, other] = calls.get(id) ?? [];
    if (given && !other) return { ...declarationOf(given, scanner), literals };
    if (!wholeFile) {
      const { zones, timetables } = scanner.findIn(tokens);
      wholeFile = { zones: [...zones], timetables: [...timetables], complete: false, literals };
    }
    return wholeFile;
  };
}

function literalsIn(tokens: Token[]): string[] {
  return tokens.flatMap((token) => {
    if (token.kind === 'group') return literalsIn(token.of);
    if (token.kind === 'string') return token.text;
    return /^\d/.test(token.text) ? token.text.replaceAll('_', '') : [];
  });
}

function declarationOf(given: Argument[], scanner: Scanner): Omit<Declaration, 'literals'> {
  const findIn = (isWanted: (argument: Argument) => boolean): Findings =>
    scanner.findIn(given.filter(isWanted).flatMap(({ value }) => [...value, COMMA]));
  const found = findIn(({ keyword = '' }) => SCHEDULES.includes(keyword));
  // A timetable from another module may have any zone, whatever that of the dates is.
  const isHidden = found.open;
  add(
    found,
    findIn(({ keyword = '', value }) => DATES.includes(keyword) || isSign(value[0], '*')),
  );
  const timetables = [...found.timetables];
  if (found.timetableZones.size > 0) return { zones: [...found.timetableZones], timetables, complete: true };
  return { zones: [...found.zones], timetables, complete: !isHidden && (found.zones.size > 0 || !found.open) };
}

const COMMA: Token = { kind: 'sign', text: ',' };

/** The values that each name is given, anywhere in the file. */
function assignmentsIn(tokens: Token[]): Map<string, Token[][]> {
  const values = new Map<string, Token[][]>();
  for (const line of splitAt(tokens, '\n')) {
    const [name, second] = line;
    const sign = line.findIndex((token) => isSign(token, '='));
    if (name?.kind !== 'word' || sign === -1 || (sign > 1 && !isSign(second, ':'))) continue;
    if (!values.has(name.text)) values.set(name.text, []);
    values.get(name.text)?.push(line.slice(sign + 1));
  }
  return values;
}

/** Each `DAG(…)`, `@dag(…)` and `@asset(…)` whose id is spelled out, with its arguments. */
function* dagCallsIn(tokens: Token[], scanner: Scanner): Generator<[string, Argument[]]> {
  let decorator: Argument[] | undefined;
  for (const [index, token] of tokens.entries()) {
    if (token.kind !== 'word') continue;
    if (token.text === 'def' && decorator) {
      yield [tokens[index + 1]?.text ?? '', decorator];
      decorator = undefined;
    }
    const decorates = ['dag', 'asset'].includes(token.text) && isSign(tokens[index - 1], '@');
    const given = (token.text === 'DAG' || decorates) && argumentsAt(tokens, index);
    if (!given) continue;
    const id = given.find(({ keyword }, place) => keyword === 'dag_id' || (place === 0 && keyword === undefined));
    const text = id && scanner.stringOf(id.value);
    if (text !== undefined) yield [text, given];
    else if (decorates && !id) decorator = given;
  }
}

class Scanner {
  readonly #values: Map<string, Token[][]>;
  readonly #known = new Map<string, Findings>();

  constructor(values: Map<string, Token[][]>) {
    this.#values = values;
  }

  /** The text of a string, or of a name that is only ever given one. */
  stringOf([token, more]: Token[]): string | undefined {
    if (more) return undefined;
    const [value, other] = token?.kind === 'word' ? (this.#values.get(token.text) ?? []) : [[token]];
    return !other && value?.length === 1 && value[0]?.kind === 'string' ? value[0].text : undefined;
  }

  findIn(tokens: Token[], depth = 0): Findings {
    const found = nothing();
    for (const [index, token] of tokens.entries()) {
      if (token.kind === 'group') {
        const inner = this.findIn(token.text === '{' ? datesIn(token.of) : token.of, depth);
        add(found, inner);
        if (TIMETABLE.test(tokens[index - 1]?.text ?? ''))
          for (const zone of inner.zones) found.timetableZones.add(zone);
      } else if (token.kind === 'string') {
        const zone = zoneAt(tokens, index);
        if (zone) found.zones.add(zone);
      } else if (token.kind === 'word') add(found, this.#findInWord(tokens, index, depth));
    }
    return found;
  }

  #findInWord(tokens: Token[], index: number, depth: number): Findings {
    const { text } = tokens[index] as Token;
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    const found = nothing();
    if (isSign(after, '=') || /^(?:\d|None$|True$|False$)/.test(text)) return found;
    if (after?.kind === 'group' && after.text === '(') {
      if (TIMETABLE.test(text) && before?.text !== 'class') found.timetables.add(text);
      else found.open = !PLAIN_CALLS.test(text);
    } else if (/^utc$/i.test(text) && !this.#values.has(text)) found.zones.add('UTC');
    else if (!isSign(before, '.') && this.#values.has(text)) return this.#findInName(text, depth);
    else found.open = !isSign(after, '.') && !(text === 'min' && isSign(before, '.'));
    return found;
  }

  #findInName(name: string, depth: number): Findings {
    const known = this.#known.get(name);
    if (known || depth === MAX_INDIRECTION) return known ?? { ...nothing(), open: true };
    const found = nothing();
    this.#known.set(name, found);
    for (const value of this.#values.get(name) ?? []) add(found, this.findIn(value, depth + 1));
    return found;
  }
}

/** A name with no region, such as `Japan`, counts only where a zone is expected. */
function zoneAt(tokens: Token[], index: number): string | undefined {
  const { text } = tokens[index] as Token;
  if (/^utc$/i.test(text)) return 'UTC';
  const isExpected = tokens.length === 1 || /tz|zone/i.test(tokens[index - 2]?.text ?? '');
  return /^[A-Z][\w+/-]{1,40}$/.test(text) && (text.includes('/') || isExpected) && isZone(text) ? text : undefined;
}

/** Leaves out the entries of a dict, such as `default_args`, that have nothing to do with time. */
function datesIn(entries: Token[]): Token[] {
  return splitAt(entries, ',').flatMap((entry) => {
    const [key, , first] = entry;
    const isOther = key?.kind === 'string' && !/date|sched|time_?(?:table|zone)|tz|zone|args/i.test(key.text);
    return isOther && first?.kind !== 'group' ? [] : [...entry, COMMA];
  });
}

function nothing(): Findings {
  return { zones: new Set(), timetableZones: new Set(), timetables: new Set(), open: false };
}

function add(found: Findings, more: Findings): void {
  for (const set of ['zones', 'timetableZones', 'timetables'] as const)
    for (const each of more[set]) found[set].add(each);
  found.open ||= more.open;
}
