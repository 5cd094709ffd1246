import { describe, expect, it, vi } from 'vitest';
import { api } from '../support/api.js';
import { admitted, expectProblem, manifest, OPERATOR, postHead, wire } from './support.js';

const MIB = 2 ** 20;

async function firstRefusal(send, status) {
  for (;;) {
    const reply = await send();
    if (reply.status !== status) return reply;
  }
}

describe('size', () => {
  it('refuses an oversize body by its header, without inviting it', async () => {
    const { url } = await api();
    const upload = wire(url, postHead('/runs', `Content-Length: ${64 * MIB + 1}`, 'Expect: 100-continue'));
    expectProblem(await upload.reply, 413, 'too_large', /64 MiB/);
    expect(upload.received()).not.toContain('100 Continue');
  });

  it('lets a client that is still sending read the refusal', async () => {
    const { url } = await api({ limits: { requestBytes: MIB } });
    const headers = { 'content-type': 'application/json' };
    const reply = await fetch(`${url}/v1/runs`, { method: 'POST', headers, body: Buffer.alloc(16 * MIB) });
    expect((await reply.json()).code).toBe('too_large');
  });

  it('closes a connection that asked for it only once a refused body has all been sent', async () => {
    const { url } = await api({ token: OPERATOR });
    const upload = wire(url, postHead('/runs', `Content-Length: ${16 * MIB}`, 'Connection: close'));
    expectProblem(await upload.reply, 401, 'unauthenticated');
    expect(await new Promise((resolve) => upload.socket.write(Buffer.alloc(16 * MIB), resolve))).toBeFalsy();
    expect(await upload.closed).toBe(false);
  });

  it('stops a chunked body at the limit', async () => {
    const { url } = await api({ limits: { requestBytes: MIB } });
    const upload = wire(url, postHead('/runs', 'Transfer-Encoding: chunked'));
    upload.socket.write(`${(MIB + 1).toString(16)}\r\n${' '.repeat(MIB + 1)}\r\n`);
    expectProblem(await upload.reply, 413, 'too_large', /1 MiB/);
  });

  it('refuses deep nesting', async () => {
    const { post } = await api();
    const deep = `{"manifest": ${'['.repeat(200_000)}${']'.repeat(200_000)}}`;
    expectProblem(await post('/runs').type('json').send(deep), 400, 'limit_exceeded', /64/);
  });

  it('refuses a stranger before any of the body has come', async () => {
    const { url } = await api({ token: OPERATOR });
    expectProblem(await wire(url, postHead('/runs', `Content-Length: ${MIB}`)).reply, 401, 'unauthenticated');
  });

  it('answers heartbeats while uploads fill its memory, and frees what a broken upload held', async () => {
    const { url, run, request } = await api();
    const { post } = await run(manifest());
    const attempt = await post('/attempts', { stage: 'export', worker: 'w', files: [] });
    const uploads = [await admitted(url, '/runs', 64 * MIB), await admitted(url, '/runs', 64 * MIB)];

    const third = await wire(url, postHead('/runs', `Content-Length: ${MIB}`)).reply;
    expectProblem(third, 429, 'too_many_requests', /128 MiB/);
    expect(third.headers['retry-after']).toBe('1');
    const cursor = 'x'.repeat(200_000);
    expect(await post(`/attempts/${attempt.id}/heartbeat`, { cursor })).toMatchObject({ cancel_requested: false });

    for (const { socket } of uploads) socket.destroy();
    const metrics = async () => (await request('GET', '/metrics')).text;
    await expect.poll(metrics, { timeout: 60_000 }).toContain('relict_http_in_flight_bytes 0\n');
  });
});

describe('pace', () => {
  it('gives up on headers that never end', async () => {
    const { url } = await api({ limits: { headersMs: 100 } });
    expectProblem(await wire(url, 'GET /v1/runs HTTP/1.1\r\nHost: local').reply, 408, 'request_timeout');
  });

  it('gives up on a body that trickles, and closes its connection', async () => {
    const { url } = await api({ limits: { paceMs: 100 } });
    const upload = await admitted(url, '/runs', MIB);
    const drip = setInterval(() => upload.socket.write(' '), 10);
    await upload.closed.finally(() => clearInterval(drip));
    expectProblem(await upload.reply, 408, 'request_timeout', /65536 bytes/);
  });
});

describe('frequency', () => {
  it('limits each principal apart, and says when to come back', async () => {
    const { grant } = await api({ token: OPERATOR, limits: { requestsPerSecond: 3 } });
    const [busy, quiet] = [await grant('busy', 'reader'), await grant('quiet', 'reader')];
    const reply = await firstRefusal(() => busy.get('/me'), 200);
    expectProblem(reply, 429, 'too_many_requests', /3 requests a second/);
    expect(reply.headers['retry-after']).toBe('1');
    expect((await quiet.get('/me')).status).toBe(200);
    await expect.poll(async () => (await busy.get('/me')).status, { timeout: 60_000 }).toBe(200);
  });

  it('stops looking up wrong tokens, without locking out one that has worked', async () => {
    const { as, get, service } = await api({ token: OPERATOR, limits: { wrongTokensPerSecond: 0 } });
    await get('/me').expect(200);
    const lookups = vi.spyOn(service, 'authenticate');
    expectProblem(await firstRefusal(() => as('wrong').get('/me'), 401), 429, 'too_many_requests', /wrong tokens/);
    expect(lookups).toHaveBeenCalledTimes(50);
    expect((await get('/me')).status).toBe(200);
  });
});
