import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect, onTestFinished } from 'vitest';
import { inlined } from '../../scripts/openapi/breaking.mjs';

export const OPERATOR = 'an-operator-token-for-tests';
export const manifest = (pipeline = 'nightly') => ({
  pipeline,
  stages: [{ name: 'export', outputs: [{ path: 'a.csv' }] }],
});

export const DOCUMENT = JSON.parse(readFileSync('openapi/openapi.json', 'utf8'));
/** Every operation of the committed OpenAPI file, with no `$ref` left. */
export const OPERATIONS = Object.entries(inlined(DOCUMENT)).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
);

const ajv = addFormats(new Ajv2020({ strict: false }));
/** Why `value` does not fit `schema`, or nothing. */
export const misfit = (schema, value) => (ajv.validate(schema, value) ? undefined : ajv.errorsText());

export function expectProblem(reply, status, code, detail = /./) {
  expect(reply.headers['content-type']).toMatch(/^application\/problem\+json/);
  expect(reply.body).toMatchObject({ status, code, detail: expect.stringMatching(detail), hint: expect.any(String) });
  expect(reply.status).toBe(status);
}

/** A socket to the test's own server, for what no HTTP client would send. `reply` is its first final reply. */
export function wire(url, text) {
  const socket = connect(new URL(url).port, '127.0.0.1').setEncoding('utf8');
  onTestFinished(() => socket.destroy());
  let received = '';
  const reply = new Promise((resolve) => {
    socket
      .on('error', () => {})
      .on('data', (more) => {
        received += more;
        const [head, body] = received.replace('HTTP/1.1 100 Continue\r\n\r\n', '').split('\r\n\r\n');
        const [line, ...fields] = head.split('\r\n');
        const headers = Object.fromEntries(fields.map((field) => field.toLowerCase().split(': ')));
        if (body?.length >= headers['content-length']) {
          resolve({ status: Number(line.split(' ')[1]), headers, body: JSON.parse(body) });
        }
      });
  });
  socket.write(text);
  return { socket, reply, received: () => received, closed: new Promise((resolve) => socket.on('close', resolve)) };
}

export const postHead = (path, ...headers) =>
  [`POST /v1${path} HTTP/1.1`, 'Host: localhost', 'Content-Type: application/json', ...headers, '', ''].join('\r\n');

/** A POST that the server has admitted and made room for, and whose body is yet to be sent. */
export async function admitted(url, path, bytes) {
  const upload = wire(url, postHead(path, `Content-Length: ${bytes}`, 'Expect: 100-continue'));
  await once(upload.socket, 'data');
  expect(upload.received()).toContain('100 Continue');
  return upload;
}

/** For `api({ wrap })`: the real service, with some of its methods replaced. */
export const replacing = (methods) => (service) =>
  new Proxy(service, { get: (target, name) => methods[name] ?? target[name].bind(target) });
