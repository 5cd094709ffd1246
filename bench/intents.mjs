// Effect intents over HTTP from 32 clients, against the floor, with one load generator for both.
import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inScratch, median, ratio, withProcess, withServer } from './support.mjs';

const FLOOR = fileURLToPath(new URL('floor.mjs', import.meta.url));
const CLIENTS = 32;
const ROUNDS = 5;
const ROUND_MS = 2000;

let serial = 0;

/** One request at a time on a bare socket, since an HTTP client would take more CPU than either server. */
function client(url, path, attempt, until) {
  const { hostname, port, host } = new URL(url);
  return new Promise((resolve, reject) => {
    const socket = connect({ host: hostname, port, noDelay: true }).setEncoding('latin1');
    let [answered, reply] = [0, ''];
    const ask = () => {
      const body = JSON.stringify({
        key: `order-${++serial}`,
        attempt,
        kind: 'payment',
        payload: { order: serial, cents: 1250 },
      });
      socket.write(
        `POST ${path} HTTP/1.1\r\nhost: ${host}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`,
      );
    };
    socket.on('connect', ask).on('error', reject);
    socket.on('data', (text) => {
      reply += text;
      if (!reply.endsWith('}')) return;
      if (!reply.includes('"decision":"proceed"')) return reject(new assert.AssertionError({ message: reply }));
      [answered, reply] = [answered + 1, ''];
      if (performance.now() < until) ask();
      else socket.end(() => resolve(answered));
    });
  });
}

async function rate(url, path, attempts) {
  const began = performance.now();
  const counts = await Promise.all(attempts.map((attempt) => client(url, path, attempt, began + ROUND_MS)));
  return (counts.reduce((sum, count) => sum + count) * 1000) / (performance.now() - began);
}

export const intentsBench = () =>
  inScratch((dir) =>
    withProcess([FLOOR, join(dir, 'floor.db')], (floor) =>
      withServer(async ({ url, call }) => {
        const stages = Array.from({ length: CLIENTS }, (_, n) => ({ name: `bill-${n}` }));
        const run = await call('/runs', { manifest: { pipeline: 'billing', stages } });
        const start = async ({ name }) =>
          (await call(`/runs/${run.id}/attempts`, { stage: name, worker: name, files: [], lease_seconds: 3600 })).id;
        const attempts = await Promise.all(stages.map(start));
        const [ours, theirs] = [[], []];
        // The first round only warms both up.
        for (let round = 0; round <= ROUNDS; round++) {
          theirs.push(await rate(floor.url, '/intents', attempts));
          ours.push(await rate(url, `/v1/runs/${run.id}/effects`, attempts));
        }
        const baseline = 'bare Fastify, one insert, group commit';
        return [
          ratio(
            'effect intents, 32 clients',
            baseline,
            median(ours.slice(1)),
            median(theirs.slice(1)),
            '/s',
            0.25,
            0.5,
          ),
        ];
      }),
    ),
  );
