import { z } from 'zod';
import { invalid, show } from '../../model/base/errors.js';
import { isRecord, type Json, sizeOf, toJson } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { hasSecret } from './assets.js';
import { type Code, call, chain, literal } from './file/code.js';
import type { AirflowDag } from './inventory.js';
import { differs, type Note, unlessRefused, untranslated } from './notes.js';

/** A zod schema, and the code that makes it. */
interface Zod {
  schema: z.ZodType;
  code: Code;
}

export interface ImportedParam extends Zod {
  name: string;
}

/** The keywords of JSON Schema that are carried over, and those that only shape Airflow's form. */
const CARRIED =
  /^(?:type|enum|items|m(?:in|ax)(?:imum|Length|Items)|title|description(?:_md)?|section|values_display|examples)$/;

/** `startsItself`: runs begin with no params given, so none can be required. */
export function toParams({ params, declaration }: AirflowDag, startsItself: boolean, notes: Note[]): ImportedParam[] {
  let room = LIMITS.paramsBytes / 2;
  let exact = true;
  const imported = Object.entries(params).flatMap(([name, given]) => {
    if (name in Object.prototype) {
      notes.push(untranslated(`The param ${show(name)} is left out, since every JavaScript object has that name.`));
      return [];
    }
    const { value = null, description, schema } = isRecord(given) && 'value' in given ? given : { value: given };
    const rules = isRecord(schema) ? schema : {};
    exact &&= isCarried(rules);
    let type = typeOf(rules);
    const fallback = unlessRefused(notes, `The default of the param ${show(name)} is left to Airflow`, () => {
      if (value === null) return undefined;
      if (hasSecret(value)) throw invalid('it holds a password, or is masked.');
      if (!isFixed(value, declaration?.literals)) throw invalid('Python may work it out anew each time.');
      if (sizeOf([name, value]) > room) throw invalid('the defaults are too large together.');
      return toJson(value, 'it', LIMITS.paramsBytes);
    });
    if (fallback !== undefined) {
      room -= sizeOf([name, fallback]);
      if (!type.schema.safeParse(fallback).success) [type, exact] = [ANYTHING, false];
      type = { schema: type.schema.default(fallback), code: chain(type.code, 'default', literal(fallback)) };
    } else if (value !== null || startsItself || type.schema.safeParse(null).success) {
      // Otherwise it is required: Airflow shows a missing default as null.
      type = { schema: type.schema.optional(), code: chain(type.code, 'optional') };
    }
    const words = description ?? rules.description_md ?? rules.title;
    const code =
      typeof words === 'string' && words.trim() ? chain(type.code, 'describe', literal(words.trim())) : type.code;
    return [{ name, schema: type.schema, code }];
  });
  if (!exact)
    notes.push(
      differs('Some rules of its params, such as formats, are checked only by Airflow, when the task starts.'),
    );
  return imported;
}

/** A default such as today's date must not be copied, or every later run would get the day of the import. */
function isFixed(value: unknown, literals: ReadonlySet<string> | undefined): boolean {
  if (typeof value === 'string') return literals ? literals.has(value) : !/\d{4}-?\d\d-?\d\d/.test(value);
  if (typeof value === 'number') return literals?.has(String(Math.trunc(Math.abs(value)))) ?? true;
  return typeof value !== 'object' || value === null || Object.values(value).every((part) => isFixed(part, literals));
}

function isCarried(rules: Record<string, unknown>): boolean {
  return Object.keys(rules).every((key) => CARRIED.test(key)) && (!isRecord(rules.items) || isCarried(rules.items));
}

const ANYTHING: Zod = { schema: z.unknown(), code: 'z.unknown()' };

function typeOf(rules: Record<string, unknown>): Zod {
  const types = [rules.type ?? []].flat();
  const choices = rules.enum;
  if (Array.isArray(choices) && choices.length > 0 && !hasSecret(choices)) {
    if (
      choices.every((choice) => typeof choice === 'string' && !(choice in Object.prototype) && !/^[\d-]/.test(choice))
    )
      return { schema: z.enum(choices), code: call('z.enum', literal(choices)) };
    if (choices.every((choice) => choice === null || typeof choice !== 'object'))
      return { schema: z.literal(choices), code: call('z.literal', literal(choices as Json)) };
  }
  const options = types.filter((type) => type !== 'null').map((type) => oneType(type, rules));
  const [first = ANYTHING] = options;
  const type =
    options.length < 2
      ? first
      : {
          schema: z.union(options.map(({ schema }) => schema)),
          code: call('z.union', { open: '[', items: options.map(({ code }) => code), close: ']' }),
        };
  if (!types.includes('null') || type === ANYTHING) return type;
  return { schema: type.schema.nullable(), code: chain(type.code, 'nullable') };
}

function oneType(type: unknown, rules: Record<string, unknown>): Zod {
  if (type === 'boolean') return { schema: z.boolean(), code: 'z.boolean()' };
  if (type === 'object') return { schema: z.looseObject({}), code: 'z.looseObject({})' };
  if (type === 'string') return bounded(z.string(), 'z.string()', rules.minLength, rules.maxLength);
  if (type === 'integer') return bounded(z.int(), 'z.int()', rules.minimum, rules.maximum);
  if (type === 'number') return bounded(z.number(), 'z.number()', rules.minimum, rules.maximum);
  if (type !== 'array') return ANYTHING;
  const item = isRecord(rules.items) ? typeOf(rules.items) : ANYTHING;
  return bounded(z.array(item.schema), call('z.array', item.code), rules.minItems, rules.maxItems);
}

type Boundable = z.ZodType & { min(least: number): Boundable; max(most: number): Boundable };

function bounded(schema: Boundable, code: Code, least: unknown, most: unknown): Zod {
  let type = { schema, code };
  for (const [method, bound] of [['min', least] as const, ['max', most] as const]) {
    if (typeof bound === 'number')
      type = { schema: type.schema[method](bound), code: chain(type.code, method, literal(bound)) };
  }
  return type;
}
