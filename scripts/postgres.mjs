// A private PostgreSQL server on loopback, for tests and benchmarks.
import { execFile, execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const DEBIAN = '/usr/lib/postgresql';

/** The folder that holds initdb and pg_ctl, if there is one. Debian keeps them off PATH. */
function findPostgres() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...versions.map((name) => join(DEBIAN, name, 'bin'))];
  return folders.find((folder) => existsSync(join(folder, 'initdb')) && existsSync(join(folder, 'pg_ctl')));
}

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await promisify(server.close.bind(server))();
  return port;
}

export async function startPostgres() {
  const programs = findPostgres();
  if (!programs) throw new Error(`PostgreSQL is not installed: initdb is neither on PATH nor under ${DEBIAN}.`);
  const user = account();
  // Root's own temporary folder may be closed to that account.
  const folder = mkdtempSync(join(user.uid ? '/tmp' : tmpdir(), 'relict-postgres-'));
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const run = (program, ...args) =>
    promisify(execFile)(join(programs, program), ['-D', 'data', ...args], { ...user, cwd: folder });

  const [password, port] = [randomUUID(), await freePort()];
  writeFileSync(join(folder, 'password'), password);
  await run('initdb', '-U', 'relict', '-A', 'password', '--pwfile=password', '-E', 'UTF8', '--no-locale', '--no-sync');
  appendFileSync(
    join(folder, 'data/postgresql.conf'),
    `listen_addresses = '127.0.0.1'\nport = ${port}\nunix_socket_directories = ''\nmax_connections = 200\n`,
  );

  const start = () => run('pg_ctl', 'start', '--wait', '--log=log');
  /** No checkpoint and no goodbyes: the next start must recover from the log. */
  const crash = () => run('pg_ctl', 'stop', '--wait', '--mode=immediate');
  await start();
  return {
    url: `postgres://relict:${password}@127.0.0.1:${port}/postgres`,
    start,
    crash,
    restart: () => crash().then(start),
    async stop() {
      if (existsSync(join(folder, 'data/postmaster.pid'))) await crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
