// Kills a pipeline just after it has sent its message, then resumes it. With --console it stops at the crash instead,
// and leaves the server running.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

/** Short, so that the console shows the run as interrupted at once. */
const LEASE_SECONDS = 3;

const { values: options } = parseArgs({ options: { console: { type: 'boolean' } } });
const bin = fileURLToPath(new URL('../../dist/bin.js', import.meta.url));
if (!existsSync(bin)) fail('Build Relict first: npm install');

const cwd = mkdtempSync(join(tmpdir(), 'relict-demo-'));
process.on('exit', () => rmSync(cwd, { recursive: true, force: true }));
cpSync(new URL('pipeline', import.meta.url), cwd, { recursive: true });
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('RELICT_')));

await (options.console ? showConsole() : showResume());

async function showResume() {
  crash();
  console.log('\nA plain retry would send it again. A resume proves that the old worker is gone, then asks the probe.');
  if (relict(['resume']).status !== 0) fail('The resume did not commit the run.');
  showMessages();
}

async function showConsole() {
  const server = spawn(process.execPath, [bin, 'serve', '--json', '--port', '0'], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => server.kill());
  process.on('exit', () => server.kill());
  const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  env.RELICT_URL = JSON.parse(line ?? '{}').url ?? fail('The server did not start.');
  const closed = once(server, 'close');
  server.stdout.resume();

  crash('--lease', `${LEASE_SECONDS}`);
  await sleep(LEASE_SECONDS * 1000);
  await fetch(`${env.RELICT_URL}/v1/sweeps`, { method: 'POST' });
  relict(['reconcile']);
  console.log(`\nThe console shows the crashed run: ${env.RELICT_URL}/`);
  console.log('Settle the message there, or let the probe do it. Either way, carry on from another terminal with:');
  console.log(`  cd "${cwd}" && RELICT_URL=${env.RELICT_URL} node "${bin}" resume`);
  console.log('Ctrl-C stops the server and deletes that folder.');
  await closed;
}

function crash(...flags) {
  console.log('Three stages: export orders, publish their totals, announce them. The runner will get a kill -9 after');
  console.log('the message is sent, and before it can record that.');
  const { signal } = relict(['run', ...flags], { RELICT_CRASH_AT: 'command-ended:3' });
  if (signal !== 'SIGKILL') fail('The run did not get as far as its message.');
  console.log('Killed.');
  showMessages();
}

function relict(args, more) {
  console.log(`\n$ relict ${args.join(' ')}`);
  return spawnSync(process.execPath, [bin, ...args], { cwd, env: { ...env, ...more }, stdio: 'inherit' });
}

function showMessages() {
  const messages = readFileSync(join(cwd, 'chat.log'), 'utf8').trim().split('\n');
  console.log(`\nMessages sent: ${messages.length}\n  ${messages.join('\n  ')}`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
