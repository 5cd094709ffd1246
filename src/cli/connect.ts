import { join } from 'node:path';
import { RelictClient } from '../client/client.js';
import { Problem, quote } from '../core/problem.js';
import type { Host } from './verb.js';

/** The database that the embedded service uses for a workspace. */
export const ledgerOf = (root: string): string => process.env.RELICT_DB || join(root, '.relict', 'relict.db');

/** The server at RELICT_URL, or else the same service in this process. The caller closes it. */
export async function connect(host: Host, options: { root: string; readOnly?: boolean }): Promise<RelictClient> {
  const { RELICT_URL: url, RELICT_TOKEN: token } = process.env;
  if (url) return new RelictClient({ url, token, retrySeconds: retrySeconds() });
  return new RelictClient({ transport: await host.embed(ledgerOf(options.root), { readOnly: options.readOnly }) });
}

function retrySeconds(): number | undefined {
  const text = process.env.RELICT_RETRY_SECONDS?.trim();
  if (!text) return undefined;
  if (/^\d{1,6}(?:\.\d+)?$/.test(text)) return Number(text);
  throw new Problem('usage', `RELICT_RETRY_SECONDS is ${quote(text)}.`, {
    hint: 'Give a number of seconds, 0 or more.',
  });
}
