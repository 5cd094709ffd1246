import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { describe, expect, it, onTestFinished } from 'vitest';
import { api } from '../support/api.js';
import { findProgram, lacks } from '../support/tools.js';
import { expectProblem, manifest, OPERATOR, wire } from './support.js';

describe('the console', () => {
  it('loads without a token, under a policy that allows nothing inline or foreign', async () => {
    const { request } = (await api({ token: OPERATOR })).as();
    const page = await request('GET', '/')
      .expect(200)
      .expect('content-type', /text\/html/);
    expect(page.headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
    expect(page.headers['content-security-policy']).not.toMatch(/unsafe|http|\*/);
    const assets = [...page.text.matchAll(/(?:src|href)="\.?\/?([^"#]+)"/g)];
    expect(assets.length).toBeGreaterThan(0);
    for (const [, name] of assets) await request('GET', `/${name}`).expect(200);
  });

  it('serves no file but its own', async () => {
    const { url } = await api();
    for (const path of ['/../bin.js', '/%2e%2e/%2e%2e/package.json', '/docs/../../package.json', '/docs/index.js']) {
      expectProblem(await wire(url, `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`).reply, 404, 'not_found');
    }
  });
});

describe.skipIf(lacks('chromium'))('/docs', () => {
  it('shows the routes and tries one, loading nothing from elsewhere', async () => {
    const { url } = await api();
    const browser = await chromium.launch({ executablePath: findProgram('chromium') });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const faults = [];
    page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));

    await page.goto(`${url}/docs/`);
    await page.getByText('Learn who you are to the service').click();
    await page.getByRole('button', { name: 'Try it out' }).click();
    await page.getByRole('button', { name: 'Execute' }).click();
    expect(await page.locator('.live-responses-table').innerText()).toContain('"principal": "local"');
    expect(faults).toEqual([]);
  });
});

describe('/metrics', () => {
  it("counts runs, concerns and requests under labels that hold no user's text", async () => {
    const { run, get, post, request } = await api();
    await run(manifest('private'), { id: 'private' });
    await post('/pipelines/private/freeze', { reason: 'private' }).expect(200);
    await get('/runs/private-too');
    await get('/private');
    const { text } = await request('GET', '/metrics').expect('content-type', /^text\/plain; version=0\.0\.4/);
    const samples = text.split('\n').filter((line) => line && !line.startsWith('#'));
    expect(samples.filter((line) => !line.startsWith('relict_') || line.includes('private'))).toEqual([]);
    expect(samples).toEqual(
      expect.arrayContaining([
        'relict_data_loss_total 0',
        'relict_attention_items{kind="freeze"} 1',
        'relict_attention_items{kind="other"} 0',
        'relict_http_requests_total{route="GET /v1/runs/:run",status="404"} 1',
        'relict_http_requests_total{route="other",status="404"} 1',
        'relict_http_request_duration_seconds_count{route="POST /v1/runs"} 1',
      ]),
    );
  });

  it('has every metric that the example alerts and the manual name', async () => {
    const { get, request } = await api();
    await get('/runs');
    const { text } = await request('GET', '/metrics');
    const named = ['deploy/alerts.yaml', 'docs/deployment.md'].flatMap((file) =>
      readFileSync(file, 'utf8').match(/relict_\w+/g),
    );
    for (const name of named) expect(text).toMatch(new RegExp(`^${name}[ {_]`, 'm'));
  });
});
