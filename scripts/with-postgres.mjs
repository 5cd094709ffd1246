// The body of with-postgres.sh.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startPostgres } from './postgres.mjs';

const [program, ...args] = process.argv.slice(2);
const server = await startPostgres();
try {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, RELICT_TEST_POSTGRES: server.url } });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  const [code] = await once(child, 'exit');
  process.exitCode = code ?? 1;
} finally {
  await server.stop();
}
