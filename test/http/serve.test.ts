import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { api, caller, server } from '../support/api.js';
import { workspace } from '../support/workspace.js';
import { admitted, manifest, OPERATOR } from './support.js';

const PATIENT = { timeout: 60_000 };

describe('starting', () => {
  it('needs no setting, makes its database, and takes a blank variable as unset', async () => {
    const ws = workspace({}, { RELICT_PORT: '0', RELICT_DB: '', RELICT_HOST: '', RELICT_TOKEN: '' });
    const child = ws.start('serve');
    const [said] = await once(child.stdout, 'data');
    const [url] = said.match(/http:\/\/127\.0\.0\.1:\d+/);
    expect(await caller(url).ok('GET', '/me')).toMatchObject({ local: true });
    expect(ws.exists('.relict/relict.db')).toBe(true);
    for (const path of ['/', '/openapi.json', '/docs/swagger-ui.css'])
      await caller(url).request('GET', path).expect(200);
    child.kill('SIGINT');
    expect((await child.done).code).toBe(0);
  });

  it.each([
    [['--port', 'http'], {}, /--port.*0 to 65535/],
    [[], { RELICT_PORT: '70000' }, /RELICT_PORT.*0 to 65535/],
    [['--sweep-seconds', '0'], {}, /--sweep-seconds/],
    [['--log-level', 'loud'], {}, /debug, info/],
    [['--host', ''], {}, /--host.*empty/],
    [['--allow-host', '*.example.com'], {}, /wildcards/],
    [['--host', '0.0.0.0'], {}, /on 0\.0\.0\.0, and it has no token.*\n.*relict token create/],
    [['--allow-host', 'relict.example'], {}, /proxy.*no token/],
    [[], { RELICT_TOKEN: 'short' }, /at least 16/],
  ])('refuses %j %j', async (args, env, cause) => {
    const { code, err } = await workspace({}, env).relict('serve', ...args);
    expect([code, err]).toEqual([2, expect.stringMatching(cause)]);
  });

  it('names a port that is taken', async () => {
    const { port } = new URL((await api()).url);
    const { code, err } = await workspace().relict('serve', '--port', port);
    expect([code, err]).toEqual([1, expect.stringContaining(`port ${port}: another program`)]);
  });

  it('names a database that it cannot use', async () => {
    const ws = workspace({ 'notes.txt': 'These are notes, and no database.\n'.repeat(50) });
    const { code, err } = await ws.relict('serve', '--port', '0', '--db', 'notes.txt');
    expect([code, err]).toEqual([1, expect.stringMatching(/^relict: /)]);
    expect(ws.read('notes.txt')).toMatch(/^These are notes/);
  });

  it("takes RELICT_TOKEN as an operator's, and a proxy's name from a URL", async () => {
    const { get, as } = await server({ token: OPERATOR, env: { RELICT_ALLOW_HOST: 'a.example, https://B.example/' } });
    expect((await get('/me').set({ host: 'b.example' })).body).toMatchObject({ role: 'operator', local: false });
    await as().get('/me').expect(401);
  });
});

it('marks a silent run as interrupted by itself', async () => {
  const { run } = await server({ args: ['--sweep-seconds', '1', '--idle-seconds', '1'] });
  const { get } = await run(manifest());
  await expect.poll(async () => (await get()).status, PATIENT).toBe('interrupted');
});

describe('stopping', () => {
  const body = JSON.stringify({ id: 'late', manifest: manifest() });

  it('finishes and keeps the request in progress, takes no new one, and exits 0', async () => {
    const relict = await server();
    const upload = await admitted(relict.url, '/runs', body.length);
    const stopped = relict.stop();
    await expect.poll(() => relict.get('/me').then(() => 'open', String), PATIENT).toMatch('ECONNREFUSED');
    upload.socket.write(body);
    expect((await upload.reply).status).toBe(201);
    expect(await stopped).toBe(0);
    await relict.restart();
    await relict.get('/runs/late').expect(200);
  });

  it('ends at once on a second signal', async () => {
    const relict = await server();
    await admitted(relict.url, '/runs', body.length);
    relict.stop();
    await expect.poll(() => relict.output.err, PATIENT).toContain('stopping');
    expect(await relict.stop()).toBe('SIGTERM');
  });

  it('cuts off a request that outlasts the grace', async () => {
    const relict = await api({ limits: { stopGraceMs: 50, paceMs: 3_600_000 } });
    const upload = await admitted(relict.url, '/runs', body.length);
    await Promise.all([relict.close(), upload.closed]);
    expect(upload.received()).not.toContain('201');
  });

  it('keeps what it acknowledged when it is killed', async () => {
    const relict = await server();
    const { get, id } = await relict.run(manifest());
    expect(await relict.kill()).toBe('SIGKILL');
    await relict.restart();
    expect((await get()).id).toBe(id);
  });
});
