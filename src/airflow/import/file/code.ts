// All text from Airflow enters the file through `literal`, `paragraph`, `field` and `comment`.
import type { Json } from '../../../model/base/json.js';

/** TypeScript, with the places where it may break into lines. */
export type Code = string | Code[] | Brackets | { lines: string[] };

interface Brackets {
  open: string;
  items: Code[];
  close: string;
  /** It breaks even if it would fit on a line. */
  tall?: boolean;
}

const WIDTH = 120;
const INDENT = '  ';
/** What would end a line, is invisible, turns text around, or cannot be saved as UTF-8. */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\uFFFD]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function visible(text: string): string {
  const unit = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(UNSAFE, (char) => SHORT_ESCAPES[char] ?? char.split('').map(unit).join(''));
}

function quote(text: string): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  return mark + visible(text.replaceAll('\\', '\\\\').replaceAll(mark, `\\${mark}`)) + mark;
}

export function literal(value: Json): Code {
  if (typeof value === 'string') return quote(value);
  if (Array.isArray(value)) return list(value.map(literal));
  if (value === null || typeof value !== 'object') return String(value);
  return object(Object.entries(value).map(([key, part]) => field(key, literal(part))));
}

/** Markdown. Text of several lines is indented with the code, which the option `docs` undoes. */
export function paragraph(text: string): Code {
  if (!text.includes('\n')) return quote(text);
  return { lines: text.split('\n').map((line) => visible(line.replace(/\\|`|\$(?=\{)/g, '\\$&'))) };
}

export function field(key: string, value: Code): Code {
  // Without the brackets, this key would set the object's prototype.
  if (key === '__proto__') return ["['__proto__']: ", value];
  return [/^[a-z_$][\w$]*$/i.test(key) ? key : quote(key), ': ', value];
}

export function object(items: Code[], tall = false): Code {
  return { open: '{', items, close: '}', tall };
}

export function list(items: Code[]): Code {
  return { open: '[', items, close: ']' };
}

/** A last argument in brackets breaks by itself, as in `f(a, {` … `})`. */
export function call(name: string, ...args: Code[]): Code {
  const last = args.at(-1);
  if (last === undefined || !isBrackets(last)) return { open: `${name}(`, items: args, close: ')' };
  return [`${name}(`, ...args.slice(0, -1).flatMap((arg) => [arg, ', ']), last, ')'];
}

export function chain(target: Code, method: string, ...args: Code[]): Code {
  return [target, call(`.${method}`, ...args)];
}

/** Line comments. No line starts with a sign such as `@`, which could make it a directive. */
export function comment(label: string, text: string): string[] {
  const lines = [`// ${label}`];
  for (const words of visible(text).split(/ (?=[\p{L}\p{N}"])(?!biome|eslint|prettier)/u)) {
    const line = lines.pop() as string;
    if (line.length + words.length < WIDTH || line === `// ${label}`) lines.push(`${line} ${words}`);
    else lines.push(line, `//   ${words}`);
  }
  return lines;
}

function isBrackets(code: Code): code is Brackets {
  return typeof code === 'object' && 'open' in code;
}

/** On one line, if it can be. */
function flat(code: Code): string | undefined {
  if (typeof code === 'string') return code;
  if (!Array.isArray(code) && (!isBrackets(code) || code.tall)) return undefined;
  const parts = (Array.isArray(code) ? code : code.items).map(flat);
  if (parts.includes(undefined)) return undefined;
  if (Array.isArray(code)) return parts.join('');
  const space = code.open === '{' && parts.length > 0 ? ' ' : '';
  return code.open + space + parts.join(', ') + space + code.close;
}

/** `column` is where it begins, and `rest` is how much follows it on its last line. */
export function format(code: Code, indent = '', column = 0, rest = 0): string {
  const line = flat(code);
  if (typeof code === 'string' || (line !== undefined && column + line.length + rest <= WIDTH)) return line as string;
  const inner = indent + INDENT;
  if (Array.isArray(code)) {
    let [text, at] = ['', column];
    for (const [index, part] of code.entries()) {
      const next = code[index + 1];
      const after = (typeof next === 'string' ? next.length : 0) + (index >= code.length - 2 ? rest : 0);
      const more = format(part, indent, at, after);
      at = more.includes('\n') ? more.length - more.lastIndexOf('\n') - 1 : at + more.length;
      text += more;
    }
    return text;
  }
  if (!isBrackets(code)) return `\`\n${code.lines.map((each) => `${each && inner}${each}\n`).join('')}${indent}\``;
  if (code.items.length === 0) return code.open + code.close;
  const items = code.items.map((item) => `${inner}${format(item, inner, inner.length, 1)},\n`);
  return `${code.open}\n${items.join('')}${indent}${code.close}`;
}
