import { describe, expect, it } from 'vitest';
import { api } from '../support/api.js';
import { expectProblem, manifest, OPERATOR } from './support.js';

describe('on loopback', () => {
  it('answers only to its own names', async () => {
    const { request } = await api();
    for (const host of ['localhost:7420', 'LOCALHOST', '127.0.0.1:80', '[::1]:7420']) {
      expect((await request('GET', '/v1/runs').set({ host })).status).toBe(200);
    }
    for (const host of ['rebound.example', 'localhost.example', '127.0.0.1.example:7420', 'localhost@a.example']) {
      for (const path of ['/v1/runs', '/metrics', '/', '/nothing']) {
        expectProblem(await request('GET', path).set({ host }), 403, 'foreign_origin', /Host/);
      }
    }
  });

  it("refuses another site's POST, which needs no preflight as text or without a body", async () => {
    const { post, run, url } = await api();
    const { base, get } = await run(manifest());
    for (const origin of ['https://site.example', 'http://127.0.0.1:1', 'null']) {
      expectProblem(await post(`${base}/snapshots`).type('text').set({ origin }).send(''), 403, 'foreign_origin');
      expectProblem(await post('/sweeps').set({ origin }), 403, 'foreign_origin', /Origin/);
    }
    expect((await get('/snapshots')).items).toEqual([]);
    expect((await post('/sweeps').set({ origin: url })).status).toBe(200);
  });

  it("accepts a proxy's name as Host and as Origin", async () => {
    const exposure = { loopback: true, allowHosts: ['relict.example'] };
    const { post } = await api({ token: OPERATOR, exposure });
    const origin = 'https://relict.example:8443';
    expect((await post('/sweeps').set({ host: 'relict.example', origin })).status).toBe(200);
    expect((await post('/sweeps').set({ origin })).status).toBe(200);
    expectProblem(await post('/sweeps').set({ host: 'other.example' }), 403, 'foreign_origin');
  });
});

describe('within reach of others', () => {
  it.each([
    { loopback: false, allowHosts: [] },
    { loopback: true, allowHosts: ['relict.example'] },
  ])('never falls back to the local principal: %j', async (exposure) => {
    const { get, as, request } = await api({ exposure });
    expectProblem(await get('/runs'), 401, 'unauthenticated');
    expectProblem(await as('any-token-at-all').get('/runs'), 401, 'unauthenticated');
    expectProblem(await request('GET', '/metrics'), 401, 'unauthenticated');
  });

  it("answers to any name, and still not to another site's page", async () => {
    const { get } = await api({ token: OPERATOR, exposure: { loopback: false, allowHosts: [] } });
    const host = 'relict.example:7420';
    expect((await get('/runs').set({ host, origin: `http://${host}` })).status).toBe(200);
    expectProblem(await get('/runs').set({ host, origin: 'http://site.example' }), 403, 'foreign_origin');
  });
});
