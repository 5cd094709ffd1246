import { execFileSync } from 'node:child_process';

// Tests run the real command and its worker threads, which exist only once built.
export default function build() {
  execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { stdio: 'inherit' });
}
