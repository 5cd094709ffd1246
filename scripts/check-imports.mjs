// Fails when a layer imports one that it must not know. Files directly in src/ are the entry points and may wire any.
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { globSync } from 'tinyglobby';

const MAY_IMPORT = {
  core: [],
  contract: ['core'],
  store: ['core'],
  operations: ['store', 'contract', 'core'],
  http: ['operations', 'contract', 'core'],
  client: ['contract', 'core'],
  workspace: ['contract', 'core'],
  cli: ['workspace', 'client', 'contract', 'core'],
  console: ['contract', 'core'],
};
const CORE_PACKAGES = ['node:crypto', 'node:assert/strict', 'canonicalize'];
const IMPORT = /(?:^(?:import|export)\s+(type\s)?[^;']*?from\s+|^import\s+|\bimport\()'([^']+)'/gm;

function fault(file, specifier, typeOnly) {
  const layer = file.split('/')[1];
  if (!specifier.startsWith('.')) {
    return layer === 'core' && !CORE_PACKAGES.includes(specifier) && 'the core does no I/O';
  }
  const target = posix.join(posix.dirname(file), specifier).split('/')[1];
  // The schemas are the one source of wire types, and a type leaves no trace at run time.
  if (target === layer || target === 'package-root.js' || (typeOnly && target === 'contract')) return false;
  return !MAY_IMPORT[layer]?.includes(target) && `${layer} may not import ${target}`;
}

for (const file of globSync('src/*/**/*.{ts,tsx}')) {
  for (const [, typeOnly, specifier] of readFileSync(file, 'utf8').matchAll(IMPORT)) {
    const reason = fault(file, specifier, typeOnly);
    if (!reason) continue;
    console.error(`${file}: ${specifier}: ${reason}`);
    process.exitCode = 1;
  }
}
