import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { server } from '../support/api.js';
import { workspace } from '../support/workspace.js';
import { OPERATOR } from './support.js';

it('creates a token on the database, prints only its secret, and stores no copy of that', async () => {
  const ws = workspace();
  const { code, out, err } = await ws.relict(
    'token',
    'create',
    'ci',
    '--role',
    'pipeline',
    '--pipeline',
    'a',
    '--pipeline',
    'b',
  );
  expect([code, out, err]).toEqual([0, expect.stringMatching(/^\S{32,}\n$/), expect.stringContaining('needs a token')]);
  for (const file of readdirSync(ws.at('.relict')))
    expect(readFileSync(ws.at(`.relict/${file}`)).includes(out.trim())).toBe(false);

  const { as } = await server({ db: ws.at('.relict/relict.db'), args: ['--allow-host', 'relict.example'] });
  expect(await as(out.trim()).ok('GET', '/me')).toMatchObject({
    principal: 'ci',
    role: 'pipeline',
    pipelines: ['a', 'b'],
  });
});

it("guards a running server from its first token on, and still after the last one's revocation", async () => {
  const relict = await server();
  const token = (...args) => workspace().relict('token', ...args, '--db', relict.db, '--json');
  await relict.get('/me').expect(200);
  const created = JSON.parse((await token('create', 'ops', '--role', 'operator')).out);
  await relict.get('/me').expect(401);
  await relict.as(created.token).get('/me').expect(200);
  expect(JSON.parse((await token('revoke', created.id)).out).revoked_at).toBeDefined();
  await relict.as(created.token).get('/me').expect(401);
  await relict.get('/me').expect(401);
});

it('works through RELICT_URL, with the rights of RELICT_TOKEN', async () => {
  const { url } = await server({ token: OPERATOR });
  const ws = workspace({}, { RELICT_URL: url, RELICT_TOKEN: OPERATOR });
  const secret = (await ws.relict('token', 'create', 'dashboard', '--role', 'reader')).out.trim();
  const { out } = await ws.relict('token', 'list');
  expect(out).toMatch(/dashboard +reader +all pipelines/);
  expect(out).not.toContain(secret);
  expect(ws.exists('.relict')).toBe(false);

  const reader = await workspace({}, { RELICT_URL: url, RELICT_TOKEN: secret }).relict('token', 'list');
  expect([reader.code, reader.err]).toEqual([1, expect.stringContaining('operator')]);
});

it("does not promote a stored token that is left in the server's RELICT_TOKEN", async () => {
  const ws = workspace();
  const token = (await ws.relict('token', 'create', 'dashboard', '--role', 'reader')).out.trim();
  const relict = await server({ db: ws.at('.relict/relict.db'), token });
  expect((await relict.ok('GET', '/me')).role).toBe('reader');
});

it('names what is wrong with its arguments, and lists nothing without making a database', async () => {
  const ws = workspace();
  expect(await ws.relict('token', 'list')).toMatchObject({ code: 0, out: 'No tokens.\n' });
  expect(ws.exists('.relict')).toBe(false);
  expect(await ws.relict('token', 'create', 'x')).toMatchObject({ code: 2, err: expect.stringContaining('--role') });
  expect(await ws.relict('token', 'create', 'x', '--role', 'admin')).toMatchObject({ code: 2 });
  expect(await ws.relict('token', 'revoke', 'nothing')).toMatchObject({
    code: 1,
    err: expect.stringContaining('"nothing"'),
  });
});
