import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A loopback server for one test. `answer` is given each request, read whole, and its number from 1. */
export async function listener(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const seen = { method: request.method, url: request.url, headers: request.headers, body: await text(request) };
    await answer(seen, response, requests.push(seen));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise((done) => server.close(done).closeAllConnections());
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** Stands before a real server. Where `loses` says so, the request is carried out and its reply never arrives. */
export const lossyProxy = (target, loses) =>
  listener(async (request, response) => {
    const { host: _host, connection: _connection, ...headers } = request.headers;
    const reply = await fetch(target + request.url, {
      method: request.method,
      headers,
      body: request.body || undefined,
    });
    const body = await reply.text();
    if (loses(request)) response.destroy();
    else response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') }).end(body);
  });

/** An address at which a server of this test has stopped listening. */
export async function deadUrl() {
  const { url, close } = await listener(() => {});
  await close();
  return url;
}
