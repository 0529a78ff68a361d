// The workers' proxies have a thread of their own, so that the checker's work delays no heartbeat.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { startProxy } from './proxy.js';

/** Gives `count` proxies to one port. */
export async function openNetwork(port, count) {
  const thread = new Worker(new URL(import.meta.url), { workerData: { port, count } });
  const [addresses] = await once(thread, 'message');
  thread.unref();
  return addresses.map((address, index) => ({
    address,
    silence: () => thread.postMessage([index, 'silence']),
    heal: () => thread.postMessage([index, 'heal']),
  }));
}

if (!isMainThread) {
  const proxies = await Promise.all(Array.from({ length: workerData.count }, () => startProxy(workerData.port)));
  parentPort.on('message', ([index, action]) => proxies[index][action]());
  parentPort.postMessage(proxies.map(({ address }) => address));
}
