import { z } from 'zod';
import { invalid, messageOf, show } from '../model/errors.js';
import { compileSchema } from '../model/event.js';
import { isRecord, type JsonObject } from '../model/json.js';

/**
 * The part of a zod schema that a workflow can enforce. What JSON Schema cannot say exactly is left out, so that
 * the workflow never refuses a value that the schema itself accepts.
 */
export function toJsonSchema(schema: unknown, what: string): JsonObject {
  if (!isRecord(schema) || !('_zod' in schema)) {
    throw invalid(`${what} must be a zod 4 schema, such as z.object({ rows: z.number() }), got ${show(schema)}.`);
  }
  let json: JsonObject;
  try {
    const options = { io: 'input', unrepresentable: 'any', override: loosen } as const;
    json = JSON.parse(JSON.stringify(z.toJSONSchema(schema as unknown as z.ZodType, options)));
    delete json.$schema;
    compileSchema(json);
  } catch (error) {
    throw invalid(`${what} cannot be used for JSON: ${messageOf(error)}`);
  }
  if (json.type !== undefined && json.type !== 'object') {
    throw invalid(`${what} must describe an object, but describes ${show(json.type)}. Wrap it in z.object({ … }).`);
  }
  return json;
}

function loosen({
  zodSchema,
  jsonSchema,
}: {
  zodSchema: z.core.$ZodTypes;
  jsonSchema: z.core.JSONSchema.BaseSchema;
}): void {
  const def = zodSchema._zod.def;
  const checks = [def, ...(def.checks ?? []).map((check) => check._zod.def)] as { check?: string; pattern?: RegExp }[];
  const coerced = 'coerce' in def && def.coerce === true;
  if (!coerced && ['date', 'bigint', 'map', 'set'].includes(def.type)) {
    throw new Error(`JSON has no ${def.type}. Use a string, number or array schema, such as z.iso.datetime().`);
  }
  const rewrites = checks.some(({ check }) => check === 'overwrite');
  if (coerced || rewrites || def.type === 'catch' || (def.type === 'pipe' && def.in._zod.def.type === 'transform')) {
    const kept = rewrites && !coerced ? ['type'] : [];
    for (const key of Object.keys(jsonSchema)) if (!kept.includes(key)) delete jsonSchema[key];
  }
  if (def.type !== 'string') return;
  delete jsonSchema.format;
  if (checks.some(({ pattern }) => pattern?.flags)) {
    delete jsonSchema.pattern;
    delete jsonSchema.allOf;
  }
}
