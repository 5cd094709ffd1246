import { readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { api } from '../support/api.js';
import { workspace } from '../support/workspace.js';

export const rows = (count) => `id,tag\n${Array.from({ length: count }, (_, id) => `${id},a\n`).join('')}`;
export const table = (path, more?) => ({ path, checks: [{ property: 'rows', expected: 3 }], ...more });
export const toSite = { deliver: [{ destination: 'site' }] };

export const manifestOf = (stages, more?) =>
  JSON.stringify({ pipeline: 'nightly', destinations: { site: './site' }, stages, ...more });

/** A workspace whose commands must end with the given exit code. */
export function folderOf(files, env?) {
  const folder = workspace(files, env);
  const exits = async (code, ...args) => {
    const result = await folder.relict(...args);
    expect(result.code, `relict ${args.join(' ')}\n${result.out}${result.err}`).toBe(code);
    return result;
  };
  return {
    ...folder,
    exits,
    json: async (code, ...args) => JSON.parse((await exits(code, ...args, '--json')).out),
    tree: () => readdirSync(folder.dir, { recursive: true }).sort(),
  };
}

export const project = (stages, files?, env?) => folderOf({ 'relict.json': manifestOf(stages), ...files }, env);

/** A server with one run, and a desk that has neither its manifest nor its files. */
export async function remote(stages, options?) {
  const service = await api(options);
  const run = await service.run({ pipeline: 'nightly', stages });
  const start = (stage) => run.post('/attempts', { stage, worker: 'host-9', files: [] });
  return { service, run, start, desk: folderOf({}, { RELICT_URL: service.url, RELICT_TOKEN: service.token }) };
}

export const verdicts = ({ artifacts }) =>
  Object.fromEntries(artifacts.map(({ path, production }) => [path, `${production.action}:${production.reason}`]));
