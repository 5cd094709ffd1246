#!/usr/bin/env node
// Starts the command. Compiling it would take longer than a short verb does, so V8's bytecode for each verb is kept
// beside it, where that folder is writable. Node 20 has no such cache of its own.
import { createRequire } from 'node:module';

// Importing a built-in module evaluates all its lazy exports, and requiring it does not.
const require = createRequire(import.meta.url);
const fs: typeof import('node:fs') = require('node:fs');
const { dirname, join }: typeof import('node:path') = require('node:path');
const { Script }: typeof import('node:vm') = require('node:vm');

const args = process.argv.slice(2);
const filename = require.resolve('./command.cjs');
const verb = /^[a-z][a-z-]{0,30}$/.exec(args[0] ?? '')?.[0];
// V8 only checks the length of the source, so the name says which build the bytecode is of.
const build = `${fs.statSync(filename).ctimeMs}-${process.versions.v8}-${process.arch}`;
const cacheFile = join(dirname(filename), 'cache', `${verb}-${build}`);

function readCache(): Buffer | undefined {
  try {
    return fs.readFileSync(cacheFile);
  } catch {
    return undefined;
  }
}

function writeCache(script: InstanceType<typeof Script>): void {
  const unfinished = `${cacheFile}.${process.pid}`;
  try {
    fs.mkdirSync(dirname(cacheFile), { recursive: true });
    fs.accessSync(dirname(cacheFile), fs.constants.W_OK);
    fs.writeFileSync(unfinished, script.createCachedData(), { flush: true });
    fs.renameSync(unfinished, cacheFile);
  } catch {
    // The cache only saves time.
  }
}

const cachedData = readCache();
const source = `(function (module, require, __filename) {${fs.readFileSync(filename, 'utf8')}\n})`;
const script = new Script(source, { filename, cachedData });
const command = { exports: {} as typeof import('./command.js') };
script.runInThisContext()(command, createRequire(filename), filename);
await command.exports.run(args);

// After a verb has really run, the cache also holds the functions that were compiled on first use.
const ran = verb !== undefined && process.exitCode !== 2 && !args.includes('--help');
if (ran && !cachedData) writeCache(script);
