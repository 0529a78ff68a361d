/** JavaScript's own words, and those that the file uses for something else. */
const RESERVED = `airflow alias all any asset cron d dag every z
  arguments await break case catch class const continue debugger default delete do else enum eval export exports extends
  false finally for function globalThis if implements import in instanceof interface let module new null package private
  process protected public require return static super switch then this throw true try typeof undefined var void while
  with yield`.split(/\s+/);

const LONGEST = 60;

/** Hands out the names of the file's constants, each of them once. */
export class Names {
  readonly #taken = new Set(RESERVED);
  readonly #counts = new Map<string, number>();

  /** The first of `texts` that is free in camel case. Failing that, the last with its kind and a number. */
  take(kind: 'Asset' | 'Alias' | 'Dag', ...texts: string[]): string {
    const wishes = texts.map((text) => camelCase(text, kind));
    const last = wishes.at(-1) as string;
    const stem = last === kind.toLowerCase() ? last : last + kind;
    let name = [...wishes, stem].find((wish) => !this.#taken.has(wish));
    while (name === undefined || this.#taken.has(name)) {
      const count = (this.#counts.get(stem) ?? 1) + 1;
      this.#counts.set(stem, count);
      name = stem + count;
    }
    this.#taken.add(name);
    return name;
  }
}

function camelCase(text: string, kind: string): string {
  const words: string[] =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[a-z\d]+/gi) ?? [];
  if (!/^[a-z]/i.test(words[0] ?? '')) words.unshift(kind);
  const parts = words.map((word) => (/[a-z]/.test(word) ? word : word.toLowerCase()));
  const name = parts.map((word, index) => word.charAt(0)[index ? 'toUpperCase' : 'toLowerCase']() + word.slice(1));
  return name.join('').slice(0, LONGEST);
}

/** Names for an asset with that URI, from the shortest to the longest: `orders`, `shop/orders` and so on. */
export function endingsOf(uri: string): string[] {
  const path = uri.replace(/\?.*$/s, '').replace(/^[\w+.-]+:\/*/, '');
  const parts = path.replace(/(?<=\/[^/]+)\.(?:csv|txt|json|jsonl|parquet|avro)$/, '').split('/');
  const endings = [1, 2, 3].map((count) => parts.slice(-count).join('/'));
  const readable = endings.filter((ending) => /^[^a-z\d]*[a-z]/i.test(ending));
  return readable.length > 0 ? readable : [path];
}
