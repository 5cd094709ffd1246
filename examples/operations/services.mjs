// Stand-ins for a payment provider, three web hosts and a database, each of which fails once.
// It prints its address, which the pipelines beside it read from SERVICES. Each collection is a list of lines:
// POST adds some, GET shows them, and DELETE empties it.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const collections = new Map();
const failed = new Set();
const firstTime = (fault) => !failed.has(fault) && Boolean(failed.add(fault));

const server = createServer(async (request, response) => {
  const { method, url } = request;
  const held = collections.get(url) ?? [];
  const sent = (await text(request)).split('\n').filter(Boolean);
  if (method === 'GET') return response.end(held.map((line) => `${line}\n`).join(''));

  const refused = (url === '/hosts' && held.length === 1) || (url === '/rows' && held.length === 400);
  if (method === 'POST' && refused && firstTime(url)) return response.writeHead(503).end();
  collections.set(url, method === 'DELETE' ? [] : [...held, ...sent]);
  // The money moves, and the answer never comes.
  if (url === '/payments' && firstTime(url)) return;
  response.end();
});
server.listen(Number(process.argv[2] ?? 0), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
