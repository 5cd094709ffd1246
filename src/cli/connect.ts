import { join } from 'node:path';
import { RelictClient } from '../client/client.js';
import { Problem, quote } from '../core/problem.js';
import { hideFromGit, STATE_FOLDER } from '../workspace/state-folder.js';
import type { Host } from './verb.js';

/** The database that the embedded service uses for a workspace. */
export const ledgerOf = (root: string): string => process.env.RELICT_DB || join(root, STATE_FOLDER, 'relict.db');

interface Place {
  root: string;
  /** A database to work on directly, whatever the settings say. */
  db?: string;
  readOnly?: boolean;
}

/** Lends `use` the server at RELICT_URL, or else the same service in this process. */
export async function withClient<T>(host: Host, place: Place, use: (client: RelictClient) => Promise<T>): Promise<T> {
  const { root, db, readOnly } = place;
  const { RELICT_URL: url, RELICT_TOKEN: token } = process.env;
  const client = new RelictClient(
    url && db === undefined
      ? { url, token, retrySeconds: retrySeconds() }
      : { transport: await host.embed(db ?? ledgerOf(root), { readOnly }) },
  );
  try {
    return await use(client);
  } finally {
    if (!readOnly) hideFromGit(root);
    await client.close();
  }
}

function retrySeconds(): number | undefined {
  const text = process.env.RELICT_RETRY_SECONDS?.trim();
  if (!text) return undefined;
  if (/^\d{1,6}(?:\.\d+)?$/.test(text)) return Number(text);
  throw new Problem('usage', `RELICT_RETRY_SECONDS is ${quote(text)}.`, {
    hint: 'Give a number of seconds, 0 or more.',
  });
}
