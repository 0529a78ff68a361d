/**
 * The server's `action` metric, which counts what Temporal Cloud would bill.
 * @param {string} url
 * @returns {Promise<Record<string, Record<string, number>>>} By namespace, and then by type of action.
 */
export async function readActions(url) {
  const counts = {};
  const text = await (await fetch(url)).text();
  for (const [, labels, count] of text.matchAll(/^action\{(.*)\} (\S+)$/gm)) {
    const [namespace, type] = ['namespace', 'action_type'].map((name) => labels.match(`\\b${name}="([^"]*)"`)[1]);
    counts[namespace] ??= {};
    counts[namespace][type] = (counts[namespace][type] ?? 0) + Number(count);
  }
  if (Object.keys(counts).length === 0) throw new Error(`${url} has no metric "action".`);
  return counts;
}

/**
 * What `after` has beyond `before`, for each of `units`.
 * @param {Record<string, number>} after
 * @param {Record<string, number>} before
 * @param {number} units
 */
export function rise(after = {}, before = {}, units = 1) {
  const types = Object.keys({ ...after, ...before });
  return Object.fromEntries(types.map((type) => [type, ((after[type] ?? 0) - (before[type] ?? 0)) / units]));
}

/** @param {Record<string, number>} counts */
export const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);

/** @param {number} n */
export const figure = (n) =>
  n.toLocaleString('en-US', Math.abs(n) < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 1 });

/** @param {Record<string, number>} counts */
export function byType(counts) {
  return Object.entries(counts)
    .filter(([, count]) => count !== 0)
    .map(([type, count]) => `${figure(count)} ${type.replace(/^(grpc|command)_/, '')}`)
    .join(', ');
}
