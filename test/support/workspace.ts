import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';

export const BIN = resolve('dist/bin.js');

export const sha = (content, algorithm = 'sha256') => createHash(algorithm).update(content).digest('hex');

/** The caller's environment without its own Relict settings. */
export const cleanEnv = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('RELICT_')));

/** A scratch folder that lasts for one test, in which the built command can be run. */
export function workspace(files = {}, env = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'relict-test-')));
  const children = [];
  onTestFinished(async () => {
    for (const child of children) child.kill('SIGKILL');
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });

  const at = (path) => join(dir, path);
  const write = (path, content) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content, { mode: path.endsWith('.sh') ? 0o755 : 0o644 });
  };
  for (const [path, content] of Object.entries(files)) write(path, content);

  const start = (...args) => {
    const child = spawn(process.execPath, [BIN, ...args], {
      cwd: dir,
      env: { ...cleanEnv(), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    children.push(child);
    const output = { out: '', err: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.out += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.err += text));
    return Object.assign(child, { output, done: once(child, 'close').then(([code]) => ({ code, ...output })) });
  };

  return {
    dir,
    env,
    at,
    write,
    start,
    relict: (...args) => start(...args).done,
    exists: (path) => existsSync(at(path)),
    read: (path) => readFileSync(at(path), 'utf8'),
    remove: (path) => rmSync(at(path), { recursive: true, force: true }),
  };
}

const NOBODY = 65_534;

/** What `work` throws while a folder of the workspace cannot be read. Root reads anything, so root steps down for it. */
export async function failureWhileClosed(place, folder, work) {
  const root = process.geteuid() === 0;
  chmodSync(place.dir, 0o777);
  chmodSync(place.at(folder), 0);
  if (root) process.seteuid(NOBODY);
  try {
    return await work().catch((thrown) => thrown);
  } finally {
    if (root) process.seteuid(0);
    chmodSync(place.at(folder), 0o755);
  }
}
