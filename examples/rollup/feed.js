// Writes made-up files to .tidegate/rollup and publishes them. With --late, it sends one correction instead.
import { mkdir, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { connect } from 'tidegate/client';

const FOLDER = resolve('.tidegate/rollup');
const MIDNIGHT = Date.parse('2026-10-31T00:00-04:00');
/** Saturday, the long Sunday on which the clocks go back, and Monday morning. */
const HOURS = 24 + 25 + 12;

const { values } = parseArgs({ options: { late: { type: 'boolean' } } });
const tidegate = await connect();

async function deliver(asset, name, content, partition) {
  const file = resolve(FOLDER, name);
  await writeFile(file, JSON.stringify(content));
  // The file's name is the event's id, so feeding again publishes nothing twice.
  await tidegate.publish(asset, { id: name, partition, extra: { file } });
}

function deliverHour(hour, suffix, ridesFromDumbo) {
  const rows = [
    { station: 'union-square', rides: 30 },
    { station: 'harlem', rides: 10 },
    { station: 'dumbo', rides: ridesFromDumbo },
  ];
  return deliver('hourly-rides', `${hour.slice(0, 13)}${suffix}.json`, rows, hour);
}

await mkdir(FOLDER, { recursive: true });
if (values.late) {
  await deliverHour('2026-11-01T06:00Z', '-corrected', 120);
  console.log("Corrected Sunday's second 01:00: 120 rides from Dumbo, not 20.");
} else {
  await deliver('stations', 'stations.json', { 'union-square': 'Manhattan', harlem: 'Manhattan', dumbo: 'Brooklyn' });
  for (let hour = 0; hour < HOURS; hour++)
    await deliverHour(new Date(MIDNIGHT + hour * 3_600_000).toISOString(), '', 20);
  console.log(`Published the stations and ${HOURS} hourly files.`);
}
await tidegate.close();
