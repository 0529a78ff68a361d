import { invalid } from '../../model/base/errors.js';
import { LIMITS } from '../../model/base/limits.js';
import type { TemporalConnection } from '../../temporal/connection.js';
import { loggable } from '../loggable.js';
import { passwordsIn } from './connection-strings.js';
import { secretsIn, secretsOfVariable } from './sensitive.js';
import { SHORTEST, spellingsOf } from './spellings.js';

/** What other attempts have read, oldest first: a client that one task made may fail in another. */
const recent = new Map<string, string[]>();

/** The secrets that this process has had in its environment or its settings. */
const ambient = new Set<string>();
const shortAmbient = new Set<string>();
const variables = new Map<string, string | undefined>();
let isEnvironmentRead = false;

function addAmbient(secrets: readonly string[]): void {
  for (const secret of secrets) {
    if (secret.length >= SHORTEST) {
      if (!ambient.has(secret)) for (const form of spellingsOf(secret)) ambient.add(form);
    } else if (secret.trim() !== '') shortAmbient.add(secret);
  }
}

/** The environment can change after the start. Reading it is slow, so one reading serves a turn of the event loop. */
function readEnvironment(): void {
  isEnvironmentRead = true;
  queueMicrotask(() => {
    isEnvironmentRead = false;
  });
  for (const [name, value] of Object.entries(process.env)) {
    if (variables.get(name) !== value) addAmbient(secretsOfVariable(name, value));
    variables.set(name, value);
  }
}

/** Hides secrets in what one attempt logs or throws: its own, the environment's, and those that others read lately. */
export class Masks {
  private readonly own = new Map<string, string[]>();
  private readonly short = new Set<string>();

  /** Masks the values that are long enough for that, and notes the others. */
  add(secrets: readonly string[]): void {
    for (const secret of secrets) {
      if (secret.length >= SHORTEST) this.insist(secret);
      else if (secret.trim() !== '') this.short.add(secret);
    }
  }

  /** Whether the text holds a secret that is too short to mask. That may well be by chance. */
  mayHoldShort(text: string): boolean {
    if (!isEnvironmentRead) readEnvironment();
    return [...shortAmbient, ...this.short].some((secret) => text.includes(secret));
  }

  /** Adds a value however short it is. */
  insist(secret: string): void {
    if (secret.trim() === '') return;
    if (!this.own.has(secret) && this.own.size >= LIMITS.maskedValues) {
      throw invalid(`an attempt may mask ${LIMITS.maskedValues} values at most. Split the task.`);
    }
    const forms = this.own.get(secret) ?? spellingsOf(secret);
    this.own.set(secret, forms);
    if (secret.length < SHORTEST) return;
    recent.delete(secret);
    recent.set(secret, forms);
    if (recent.size > LIMITS.maskedValues) recent.delete(recent.keys().next().value as string);
  }

  text(text: string): string {
    if (!isEnvironmentRead) readEnvironment();
    // All are found before any is replaced, because secrets may overlap.
    const found = passwordsIn(text);
    for (const forms of [ambient, ...this.own.values(), ...recent.values()]) {
      for (const form of forms) find(text, form, found);
    }
    let masked = '';
    let done = -1;
    for (const [from, to] of found.sort(([a], [b]) => a - b)) {
      if (from > done) masked += `${text.slice(Math.max(done, 0), from)}***`;
      done = Math.max(done, to);
    }
    return masked + text.slice(Math.max(done, 0));
  }

  /** A copy of any value that is safe to log. */
  value(value: unknown): unknown {
    return loggable(value, (text) => this.text(text));
  }
}

/** The masks of a new attempt on a worker. */
export function masksFor({ temporal }: { temporal: TemporalConnection }): Masks {
  const { apiKey = '', metadata } = temporal.settings.connection;
  addAmbient([apiKey, ...secretsIn('', metadata)]);
  return new Masks();
}

/** Masks from now on, everywhere, the secrets among variables that users' code has set in a process of its own. */
export function maskVariables(env: Record<string, string | null | undefined>): void {
  for (const [name, value] of Object.entries(env)) addAmbient(secretsOfVariable(name, value ?? undefined));
}

/** Finds a secret, and also its beginning where a long text was cut short with an ellipsis. */
function find(text: string, secret: string, found: [number, number][]): void {
  const head = secret.slice(0, SHORTEST);
  for (let from = text.indexOf(head); from !== -1; from = text.indexOf(head, from + 1)) {
    let length = head.length;
    while (length < secret.length && text[from + length] === secret[length]) length++;
    if (length === secret.length || text[from + length] === '…') found.push([from, from + length]);
  }
}
