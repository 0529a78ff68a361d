import { parseArgs } from 'node:util';
import { PLANTS } from './plants.js';

const NUMBERS = { seed: '1', events: '300000', faults: '204', patience: '180' };
const NAMES = Object.keys(PLANTS);
const USAGE = `Usage: npm run chaos -- ${Object.entries(NUMBERS)
  .map(([name, value]) => `[--${name} ${value}]`)
  .join(' ')} [--untuned] [--upgrade] [--plant ${NAMES.join('|')}]`;

/**
 * @returns {{ seed: number, events: number, faults: number, patience: number, untuned?: boolean, upgrade?: boolean,
 *   plant?: string }}
 */
export function readArguments() {
  try {
    const options = Object.entries(NUMBERS).map(([name, value]) => [name, { type: 'string', default: value }]);
    const flag = { type: 'boolean' };
    const { plant, untuned, upgrade, ...given } = parseArgs({
      options: { ...Object.fromEntries(options), plant: { type: 'string' }, untuned: flag, upgrade: flag },
    }).values;
    const stray = Object.entries(given).find(([, value]) => !/^[1-9]\d{0,6}$/.test(value));
    if (stray) throw new Error(`--${stray[0]} must be a whole number from 1 to 9999999, got "${stray[1]}".`);
    if (plant !== undefined && !NAMES.includes(plant))
      throw new Error(`--plant must be one of ${NAMES.join(', ')}, got "${plant}".`);
    return {
      plant,
      untuned,
      upgrade,
      ...Object.fromEntries(Object.entries(given).map(([name, value]) => [name, Number(value)])),
    };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(1);
  }
}
