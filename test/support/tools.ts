import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';

export function findProgram(name) {
  const runnable = (path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  };
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(runnable);
}

/** For `describe.skipIf(lacks('ffmpeg'))`. It names what is skipped, and in CI it fails instead. */
export function lacks(...programs) {
  const missing = programs.filter((name) => !findProgram(name));
  if (missing.length === 0) return false;
  if (process.env.RELICT_TEST_ALL) throw new Error(`Not on PATH: ${missing.join(', ')}`);
  process.stderr.write(`Skipping the tests that need ${missing.join(', ')}, which is not on PATH.\n`);
  return true;
}
