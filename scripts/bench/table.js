/**
 * @typedef {object} Row
 * @property {string} label
 * @property {string} unit One that ends in "/s" is a rate, of which more is better.
 * @property {number} value
 * @property {number} [bare] The same figure for the baseline, which is bare Temporal unless the table names another.
 * @property {number} [target] The most that `value / bare` may be, or for a rate the least.
 * @property {number} [limit] The most that `value` may be.
 * @property {number} [least] The least that `value` may be.
 * @property {{ figure: string, factor: number }} [versus] One of Airflow's figures, and how many times to beat it.
 * @property {number[]} [airflow] That figure with default and with tuned settings, if Airflow was measured.
 * @property {number} [prefect] That figure, if Prefect was measured.
 */

/** @param {Row} row */
function cells({ label, unit, value, bare, target, limit, least, versus, airflow, prefect }) {
  const figure = (n) => n?.toLocaleString('en-US', { maximumFractionDigits: n < 100 ? 1 : 0 }).concat(` ${unit}`);
  const ratio = bare && value / bare;
  const isRate = unit.endsWith('/s');
  const factorOver = (figures) => (isRate ? value / Math.max(...figures) : Math.min(...figures) / value);
  const factor = airflow?.length ? factorOver(airflow) : undefined;
  const targets = [
    factor !== undefined && [`factor at least ${versus.factor}`, factor >= versus.factor],
    target !== undefined &&
      (isRate ? [`ratio at least ${target}`, ratio >= target] : [`ratio at most ${target}`, ratio <= target]),
    limit !== undefined && [`at most ${figure(limit)}`, value <= limit],
    least !== undefined && [`at least ${figure(least)}`, value >= least],
  ].filter(Boolean);
  const verdicts = targets.map(([bound, isMet]) => `${bound}: ${isMet ? 'met' : 'MISSED'}`);
  const peers = [
    figure(airflow?.[0]),
    figure(airflow?.[1]),
    factor?.toFixed(2),
    figure(prefect),
    prefect && factorOver([prefect]).toFixed(1),
  ];
  return [label, figure(value), figure(bare), ratio?.toFixed(2), ...peers, verdicts.join('; ')];
}

/**
 * A Markdown table, without the columns that are empty.
 * @param {string[]} head
 * @param {(string | undefined)[][]} body
 */
export function markdown(head, body) {
  const columns = head
    .map((title, index) => [title, ...body.map((line) => line[index] ?? '')])
    .filter((column) => column.slice(1).some(Boolean))
    .map(([title, ...rest]) => {
      const width = Math.max(...[title, ...rest].map((cell) => cell.length));
      return [title, '-'.repeat(width), ...rest].map((cell) => cell.padEnd(width));
    });
  return columns[0].map((_, line) => `| ${columns.map((column) => column[line]).join(' | ')} |`).join('\n');
}

/**
 * @param {Row[]} rows
 * @param {string} [baseline]
 */
export function table(rows, baseline = 'Bare Temporal') {
  const head = [
    'Workload',
    'Tidegate',
    baseline,
    'Ratio',
    'Airflow',
    'Airflow, tuned',
    'Factor',
    'Prefect',
    'Its factor',
    'Target',
  ];
  return markdown(head, rows.map(cells));
}
