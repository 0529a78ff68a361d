import { startServer } from '../../src/workers/embedded-server.js';

/** One real Temporal server for the whole run. Each test that needs it takes a namespace of its own. */
export default async function setup({ provide }) {
  const server = await startServer({ onProgress: console.log });
  provide('temporal', { address: server.address, uiUrl: server.uiUrl, cli: server.cli });
  return () => server.stop();
}
