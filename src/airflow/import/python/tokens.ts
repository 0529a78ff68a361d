/** A word, a string or a sign of Python, or a bracket with what it holds. */
export type Token = { kind: 'word' | 'string' | 'sign'; text: string } | { kind: 'group'; text: string; of: Token[] };

/** Python itself allows no more. */
const MAX_DEPTH = 200;
const NEXT =
  /(?<skip>#[^\n]*|\\\r?\n|[^\S\n]+)|(?<prefix>[a-z]{0,2})(?<quote>"""|'''|"|')|(?<word>[\p{L}\p{N}_]+)|[=!<>]=|./isuy;

/** Enough of Python's syntax to find calls and assignments. A line break is a sign, except between brackets. */
export function tokenise(source: string): Token[] {
  const open: Token[][] = [[]];
  const pattern = new RegExp(NEXT);
  for (let match = pattern.exec(source); match; match = pattern.exec(source)) {
    const [text] = match;
    const { skip, prefix = '', quote, word } = match.groups ?? {};
    const tokens = open.at(-1) as Token[];
    if (skip || (text === '\n' && open.length > 1)) continue;
    if (quote) {
      const end = endOfString(source, pattern.lastIndex, quote);
      const content = source.slice(pattern.lastIndex, end);
      // The value of an f-string is not known.
      tokens.push(/f/i.test(prefix) ? { kind: 'sign', text: 'f-string' } : { kind: 'string', text: content });
      pattern.lastIndex = end + quote.length;
    } else if (word) tokens.push({ kind: 'word', text });
    else if ('([{'.includes(text) && open.length < MAX_DEPTH) {
      const of: Token[] = [];
      tokens.push({ kind: 'group', text, of });
      open.push(of);
    } else if (')]}'.includes(text) && open.length > 1) open.pop();
    else tokens.push({ kind: 'sign', text });
  }
  return open[0] as Token[];
}

function endOfString(source: string, from: number, quote: string): number {
  let at = from;
  while (at < source.length && !source.startsWith(quote, at)) at += source[at] === '\\' ? 2 : 1;
  return at;
}

export function isSign(token: Token | undefined, text: string): boolean {
  return token?.kind === 'sign' && token.text === text;
}

/** The runs of tokens between the signs. */
export function splitAt(tokens: Token[], sign: string): Token[][] {
  const parts: Token[][] = [[]];
  for (const token of tokens) {
    if (isSign(token, sign)) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts.filter((part) => part.length > 0);
}

export interface Argument {
  keyword?: string;
  value: Token[];
}

/** The arguments of the call whose name is at `index`, if it is a call. */
export function argumentsAt(tokens: Token[], index: number): Argument[] | undefined {
  const group = tokens[index + 1];
  if (tokens[index]?.kind !== 'word' || group?.kind !== 'group' || group.text !== '(') return undefined;
  return splitAt(group.of, ',').map((part) =>
    isSign(part[1], '=') ? { keyword: part[0]?.text, value: part.slice(2) } : { value: part },
  );
}
