import { invalid, show } from '../../model/base/errors.js';
import { isRecord } from '../../model/base/json.js';

// Conditions on a resource, in the syntax of Argo's `successCondition`: "status.phase in (Failed, Error), status.failed > 3".

interface Test {
  path: string;
  operator: string;
  values: string[];
}

const PATH = String.raw`[\w/-]+(?:\.[\w/-]+)*`;
const COMPARISON = new RegExp(String.raw`^(${PATH})\s*(==|!=|=|>|<)\s*([^\s=<>(),"']+)$`);
const MEMBERSHIP = new RegExp(String.raw`^(${PATH})\s+(in|notin)\s*\(([^()"']+)\)$`);
const PRESENCE = new RegExp(`^${PATH}$`);

export function parseCondition(text: string, what: string): Test[] {
  return text.split(/,(?![^(]*\))/).map((untrimmed) => {
    const part = untrimmed.trim();
    if (PRESENCE.test(part) && part.includes('.')) return { path: part, operator: 'exists', values: [] };
    const [, path, operator, given] = COMPARISON.exec(part) ?? MEMBERSHIP.exec(part) ?? [];
    if (!path || !operator || !given) {
      const examples = `"status.phase == Succeeded", "status.phase in (Failed, Error)" or "status.conditions.Ready == True"`;
      throw invalid(`${what} cannot be read at ${show(part)}. Write tests such as ${examples}, with no quotes inside.`);
    }
    if (/[<>]/.test(operator) && Number.isNaN(Number(given)))
      throw invalid(`${what} must have a number after ${operator}, got ${show(given)}.`);
    return { path, operator, values: given.split(',').map((value) => value.trim()) };
  });
}

/** In a list, a step is an index or the `type` of an item. An item that has a `status`, as a condition does, stands for it. */
function valueAt(object: unknown, path: string): unknown {
  let [value, isByType] = [object, false];
  for (const step of path.split('.')) {
    isByType = Array.isArray(value) && !/^\d+$/.test(step);
    if (Array.isArray(value)) value = isByType ? value.find((item) => item?.type === step) : value[Number(step)];
    else value = isRecord(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  }
  return (isByType && isRecord(value) ? value.status : value) ?? undefined;
}

/** A field that is missing passes no test, so that a resource with no status yet has neither succeeded nor failed. */
function passes(object: unknown, { path, operator, values }: Test): boolean {
  const value = valueAt(object, path);
  if (value === undefined || operator === 'exists') return value !== undefined;
  if (operator === '>') return Number(value) > Number(values[0]);
  if (operator === '<') return Number(value) < Number(values[0]);
  return values.includes(String(value)) !== (operator === '!=' || operator === 'notin');
}

function describe(object: unknown, tests: Test[]): string {
  const words = (path: string): string => {
    const value = valueAt(object, path);
    return `${path} is ${value === undefined ? 'not set' : show(value)}`;
  };
  return [...new Set(tests.map(({ path }) => words(path)))].join(', ');
}

/** As in Argo, any test of the failure condition fails the resource, and success takes all the tests of its condition. */
export function judgeResource(
  object: unknown,
  { successCondition, failureCondition }: { successCondition?: string; failureCondition?: string },
): { state: 'succeeded' | 'failed' | 'waiting'; why: string } {
  const failures = failureCondition ? parseCondition(failureCondition, 'failureCondition') : [];
  const met = failures.filter((test) => passes(object, test));
  if (met.length > 0) {
    const messages = ['status.message', ...met.map(({ path }) => `${path}.message`)].map((path) =>
      valueAt(object, path),
    );
    const said = messages.findLast((message) => typeof message === 'string');
    return { state: 'failed', why: describe(object, met) + (said ? ` (${said})` : '') };
  }
  const wanted = successCondition ? parseCondition(successCondition, 'successCondition') : [];
  return {
    state: wanted.every((test) => passes(object, test)) ? 'succeeded' : 'waiting',
    why: describe(object, wanted),
  };
}
