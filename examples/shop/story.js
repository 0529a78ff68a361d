import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { connect } from 'tidegate/client';

const DAY = '2026-10-18';
const ON_TIME = ['orders-web.csv', 'orders-store.csv', 'orders-app.csv'];
const LATE = 'orders-phone.csv';
const PATIENCE_MS = 60_000;

/** @param {string} text */
function quote(text) {
  console.log(`\n${text.trimEnd().replace(/^(?=.)/gm, '     ')}`);
}

/**
 * Plays a day in the shop, as `npm start` shows it.
 * @param {{ address: string, cli: string }} server
 */
export async function tellStory({ address, cli }) {
  const tidegate = await connect({ address, namespace: 'default', tls: false });
  // The file's name is the event's id, so telling the story again publishes nothing twice.
  const arrive = (asset, extra) => tidegate.publish(asset, { id: extra.file, extra }, { wait: true });

  async function until(what, look) {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
      const found = await look();
      if (found) return found;
    }
    throw new Error(`${what} did not happen within ${PATIENCE_MS / 1000} seconds.`);
  }
  const newest = (asset) => until(`an event of ${asset}`, async () => (await tidegate.events(asset)).at(-1));
  const orderCounts = async () => {
    const { dags } = await tidegate.status();
    return dags.find(({ id }) => id === 'daily-sales').inputs.find(({ name }) => name === 'orders');
  };

  async function why(received) {
    await until('the delivery of the orders', async () => (await orderCounts()).received >= received);
    const args = [cli, 'why', 'daily-sales', '--address', address, '--namespace', 'default', '--no-tls'];
    quote(`$ tidegate why daily-sales\n${(await promisify(execFile)(process.execPath, args)).stdout}`);
  }

  try {
    if ((await orderCounts()).received > ON_TIME.length) {
      console.log('\nThe shop is as you left it.');
      return await why(0);
    }

    console.log(`\n1. Order files arrive: ${ON_TIME.join(', ')}. daily-sales needs products too.`);
    for (const file of ON_TIME) await arrive('orders', { day: DAY, file });
    await why(ON_TIME.length);

    await arrive('products', { file: 'products.csv' });
    const { file } = (await newest('sales')).extra;
    const { consumed } = await orderCounts();
    console.log(
      `\n2. products.csv arrives. One run takes all ${consumed} order events, and writes ${relative('', file)}:`,
    );
    quote(await readFile(file, 'utf8'));

    console.log('\n3. That file is an event of sales, so best-sellers follows:');
    quote(JSON.stringify((await newest('best-sellers')).extra));

    console.log(`\n4. ${LATE} arrives late. It stays pending, even across a restart.`);
    await arrive('orders', { day: DAY, file: LATE });
    await why(ON_TIME.length + 1);
  } finally {
    await tidegate.close();
  }
}
