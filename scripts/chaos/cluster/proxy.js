import { once } from 'node:events';
import { connect, createServer } from 'node:net';

const LOOPBACK = '127.0.0.1';

/**
 * A TCP proxy to a port of this machine. While it is silent, it passes nothing on and closes nothing. Afterwards it
 * delivers what was sent meanwhile, as TCP does when a network comes back.
 * @param {number} port
 * @param {(chunk: Buffer) => void} [onSent] Sees what a client sends, before it is passed on.
 */
export async function startProxy(port, onSent = () => {}) {
  /** @type {(() => void)[] | undefined} */
  let held;
  const pass = (step) => (held ? held.push(step) : step());
  const sockets = new Set();
  const forward = (from, to) => {
    sockets.add(from.setNoDelay());
    from.on('data', (chunk) => pass(() => to.write(chunk)));
    from.on('error', () => {});
    from.on('close', () => sockets.delete(from) && pass(() => to.end()));
  };
  const server = createServer((client) => {
    const upstream = connect(port, LOOPBACK);
    forward(client.on('data', onSent), upstream);
    forward(upstream, client);
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  return {
    address: `${LOOPBACK}:${server.address().port}`,
    silence() {
      held ??= [];
    },
    heal() {
      const steps = held ?? [];
      held = undefined;
      for (const step of steps) step();
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
