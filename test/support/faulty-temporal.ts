import { once } from 'node:events';
import { connect, createServer } from 'node:http2';
import { text } from 'node:stream/consumers';

/**
 * A gRPC proxy in front of a test's Temporal. `fail(method, how, times)` spoils the next calls of a method: with a
 * `status`, or a `reset` of the stream with that HTTP/2 code. With `arrives`, Temporal first carries the call out.
 * With `spares`, that many calls pass before the first is spoiled. With `silent`, a call gets no answer. `next` is how the
 * calls after those are spoiled.
 */
export async function faultyTemporal(address) {
  const upstream = connect(`http://${address}`).on('error', () => {});
  const faults = new Map();
  const sessions = new Set();
  const server = createServer().on('session', (session) => sessions.add(session));

  const spoil = (stream, { status, message = 'injected', details, reset, silent }) => {
    if (stream.destroyed || silent) return;
    if (reset !== undefined) return stream.close(reset);
    const more = details && { 'grpc-status-details-bin': Buffer.from(details).toString('base64') };
    const headers = { 'content-type': 'application/grpc', 'grpc-status': status, 'grpc-message': message, ...more };
    stream.respond({ ':status': 200, ...headers }, { endStream: true });
  };

  server.on('stream', async (stream, headers) => {
    stream.on('error', () => {});
    const fault = faults.get(headers[':path'].split('/').at(-1));
    const isDue = fault && fault.spares-- <= 0;
    const how = isDue && (fault.times-- > 0 ? fault.how : fault.how.next);
    if (how && !how.arrives) return spoil(stream.resume(), how);
    const call = stream.pipe(upstream.request(headers).on('error', () => {}));
    if (how)
      return spoil(
        stream,
        await text(call)
          .then(how.meanwhile)
          .then(() => how),
      );
    let trailers = {};
    stream.on('close', () => call.close());
    call.on('trailers', (given) => (trailers = given));
    call.on('response', (answer) => {
      if (stream.destroyed) return;
      if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${server.address().port}`,
    fail: (method, how, times = Number.POSITIVE_INFINITY) =>
      void faults.set(method, { how, times, spares: how.spares ?? 0 }),
    heal: () => faults.clear(),
    stop() {
      for (const session of [upstream, ...sessions]) session.destroy();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}
