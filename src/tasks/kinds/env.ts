import type { Connection } from '../../define/secrets.js';
import { invalid, show } from '../../model/base/errors.js';
import { isRecord } from '../../model/base/json.js';

// The option `env`, of commands and of Python functions. A variable may hold a secret, so no error here shows one.

type EnvValue = string | number | boolean | Connection | null | undefined;

export type Env = Record<string, EnvValue | Promise<EnvValue>>;

export type EnvSettings = Record<string, string | undefined | Promise<string | undefined>>;

/** Null removes a variable. */
export async function plainEnv(settings: EnvSettings): Promise<Record<string, string | null>> {
  const env: [string, string | null][] = [];
  for (const [name, value] of Object.entries(settings)) env.push([name, (await value) ?? null]);
  return Object.fromEntries(env);
}

/** The variables of both, where `inner` wins. Either may be a function of the task's context. */
export function mergeEnv(outer: unknown, inner: unknown): unknown {
  if (outer === undefined || inner === undefined) return inner ?? outer;
  const merge = (envs: unknown[]): EnvSettings => Object.assign({}, ...envs.map((env) => toEnv(env ?? {})));
  if (typeof outer !== 'function' && typeof inner !== 'function') return merge([outer, inner]);
  return async (...args: unknown[]) =>
    merge(await Promise.all([outer, inner].map((env) => (typeof env === 'function' ? env(...args) : env))));
}

export function toEnv(value: unknown): EnvSettings {
  if (!isRecord(value) || Symbol.iterator in value) throw invalid(`env must be an object, as in { REGION: 'eu' }.`);
  // If one value is refused, nothing will wait for the others, and a rejection would hide that refusal.
  for (const each of Object.values(value)) if (each instanceof Promise) each.catch(() => {});
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => {
      if (!/^[^=\0]+$/.test(name)) throw invalid(`a name in env is empty or has a "=". Write { NAME: 'value' }.`);
      if (!(each instanceof Promise)) return [name, toText(each, name)];
      const later = each.then((found) => toText(found, name));
      later.catch(() => {});
      return [name, later];
    }),
  );
}

function toText(value: unknown, name: string): string | undefined {
  if (value === undefined || value === null) return undefined;
  const plain = isRecord(value) && 'extra' in value ? value.url : value;
  if (['string', 'number', 'boolean'].includes(typeof plain)) return withoutNul(String(plain), `env.${name}`);
  throw invalid(`env.${name} must be a string, a number, a boolean or a connection. Use JSON.stringify().`);
}

/** The arguments of a program, which may hold secrets too. */
export function toWords(list: unknown[], name: string): string[] {
  return Array.from(list, (item, index) => {
    if (typeof item === 'string') return withoutNul(item, `${name}[${index}]`);
    const got = item instanceof Promise ? 'a promise' : typeof item === 'object' && item ? 'an object' : show(item);
    throw invalid(`${name}[${index}] must be a string, got ${got}.`);
  });
}

function withoutNul(value: string, what: string): string {
  if (value.includes('\0')) throw invalid(`${what} has a NUL character, which no program can be given. Remove it.`);
  return value;
}
