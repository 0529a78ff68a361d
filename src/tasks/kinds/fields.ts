import { invalid, show } from '../../model/base/errors.js';
import { type Json, toJson } from '../../model/base/json.js';
import { LIMITS } from '../../model/base/limits.js';
import { wholeNumber } from '../../model/base/parse.js';
import type { Field } from './kind.js';

// Checks of options that several kinds have.

export function maybe<T>(check: Field<T>): Field<T | undefined> {
  return (value, name) => (value === undefined ? undefined : check(value, name));
}

export function withDefault<T>(check: Field<T>, fallback: unknown): Field<T> {
  return (value, name) => check(value ?? fallback, name);
}

export function text(longest: number): Field<string> {
  return (value, name) => {
    if (typeof value === 'string' && value.trim() !== '' && value.length <= longest) return value;
    throw invalid(
      `${name} must be text of 1 to ${longest} characters, ${value === undefined ? 'but is missing' : `got ${show(value)}`}.`,
    );
  };
}

export function flag(value: unknown, name: string): boolean {
  if (value === undefined || typeof value === 'boolean') return value === true;
  throw invalid(`${name} must be true or false, got ${show(value)}.`);
}

export function toExitCodes(value: unknown, name: string): number[] {
  if (!Array.isArray(value)) throw invalid(`${name} must be a list, as in [99], got ${show(value)}.`);
  return value.map((code) => wholeNumber(code, `each of ${name}`, 1, 255));
}

function jsonList(value: unknown, name: string): Json[] {
  if (!Array.isArray(value)) throw invalid(`${name} must be a list, as in [${show(value)}].`);
  return toJson(value, name, LIMITS.resultBytes) as Json[];
}

export const argumentList = withDefault(jsonList, []);

/** Production databases hold 255 bytes of an id or a name. */
export function temporalName(value: unknown, what: string): string {
  const checked = text(255)(value, what);
  if (new TextEncoder().encode(checked).length <= 255) return checked;
  throw invalid(`${what} must fit in 255 bytes, got ${show(value)}.`);
}

/** A string is one path if its first word has a slash, and otherwise the words of a command. */
export function toCommand(value: unknown, name: string, examples: string): string[] {
  const words = typeof value !== 'string' ? value : /^\S*[\\/]/.test(value) ? [value] : value.trim().split(/\s+/);
  if (
    Array.isArray(words) &&
    words.length > 0 &&
    words.every((word) => typeof word === 'string' && /^[^\0]+$/.test(word))
  )
    return [...words];
  throw invalid(`${name} must be a path or a command, as in ${examples}, got ${show(value)}.`);
}
