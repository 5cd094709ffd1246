// The service within the command's own process. It is the server's service without the HTTP around it, which would
// cost every verb half a second to load.
import type { Transport } from './contract/transport.js';
import { LOCAL } from './operations/api.js';
import { createService } from './operations/service.js';
import { openStore } from './store/open.js';

async function textOf(body: string | AsyncIterable<string | Uint8Array>): Promise<string> {
  if (typeof body === 'string') return body;
  const pieces: string[] = [];
  for await (const piece of body) pieces.push(piece.toString());
  return pieces.join('');
}

export async function embed(db: string, options: { readOnly?: boolean } = {}): Promise<Transport> {
  const service = createService(await openStore(db, options));
  // No server sweeps this ledger, so each command that may write to it does.
  if (!options.readOnly) await service.housekeep();
  return {
    // Nothing can be lost between the command and the service, so no reply needs keeping for a retry.
    async send({ route, params = {}, query = {}, body }) {
      const bytes = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
      const reply = await service.handle({
        route,
        caller: LOCAL,
        params,
        query,
        body: bytes && { type: 'json', bytes },
      });
      const text = await textOf(reply.body);
      return { status: reply.status, body: reply.contentType === 'application/json' ? JSON.parse(text) : text };
    },
    close: () => service.close(),
  };
}
