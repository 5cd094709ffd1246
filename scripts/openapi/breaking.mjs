// Finds changes between two OpenAPI documents that could break a client written for the first.
// A request may only get looser, and a reply only richer. A new value in a reply's enum is not a break.

export const BASELINE_FILE = 'test/fixtures/openapi-format-1.json';

const ROLES = ['reader', 'pipeline', 'operator'];
const PROSE = ['description', 'summary', 'example', 'examples', 'tags', 'x-expected'];
const LOWER_BOUNDS = ['minimum', 'minLength', 'minItems'];
const UPPER_BOUNDS = ['maximum', 'maxLength', 'maxItems'];

/** A document without its prose and examples. */
export function promisesOf(node, holdsNames = false) {
  if (Array.isArray(node)) return node.map((each) => promisesOf(each));
  if (typeof node !== 'object' || node === null) return node;
  const kept = Object.entries(node).filter(([key]) => holdsNames || !PROSE.includes(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, promisesOf(value, !holdsNames && key === 'properties')]));
}

/** `node` with each `$ref` replaced by what it names. No schema of this API refers to itself. */
export function inlined(document, node = document.paths) {
  if (Array.isArray(node)) return node.map((each) => inlined(document, each));
  if (typeof node !== 'object' || node === null) return node;
  if (node.$ref) {
    const [, , section, name] = node.$ref.split('/');
    return inlined(document, document.components[section][name]);
  }
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, inlined(document, value)]));
}

export function breakingChanges(baseline, document) {
  const paths = inlined(document);
  return Object.entries(inlined(baseline)).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, before]) => {
      const after = paths[path]?.[method];
      const changes = after ? [...operationChanges(before, after)] : ['it was removed'];
      return changes.map((change) => `${method.toUpperCase()} ${path}: ${change}`);
    }),
  );
}

function* operationChanges(before, after) {
  if (before.operationId !== after.operationId) yield 'its operationId changed';
  const higher = ROLES.indexOf(after['x-role']) > ROLES.indexOf(before['x-role']);
  if (higher || (after['x-unscoped'] && !before['x-unscoped'])) yield 'it needs more rights';
  yield* requestChanges(parametersOf(before), parametersOf(after), 'parameters');
  if (after.requestBody?.required && !before.requestBody?.required) yield 'body became required';
  yield* contentChanges(before.requestBody, after.requestBody, 'body', requestChanges);
  for (const [status, reply] of Object.entries(before.responses)) {
    if (after.responses[status]) yield* contentChanges(reply, after.responses[status], status, replyChanges);
    else if (status < 400) yield `${status} was removed`;
  }
}

function parametersOf({ parameters = [] }) {
  return {
    properties: Object.fromEntries(parameters.map(({ name, schema }) => [name, schema])),
    required: parameters.filter(({ required }) => required).map(({ name }) => name),
  };
}

function* contentChanges(before, after, where, compare) {
  for (const [type, { schema }] of Object.entries(before?.content ?? {})) {
    if (after?.content?.[type]) yield* compare(schema, after.content[type].schema, where);
    else yield `${where} is no longer ${type}`;
  }
}

const branchesOf = (schema) => schema.anyOf ?? [schema];
const includesType = (wide, narrow) => !wide || wide === narrow || (wide === 'number' && narrow === 'integer');
const isSchema = (value) => typeof value === 'object';

/** What `before` accepted and `after` may refuse. */
function* requestChanges(before, after, where) {
  if (before.anyOf || after.anyOf) {
    const stillAccepted = (old) => branchesOf(after).some((now) => requestChanges(old, now, where).next().done);
    if (!branchesOf(before).every(stillAccepted)) yield `${where} no longer takes one of its forms`;
    return;
  }
  if (!includesType(after.type, before.type)) yield `${where} changed its type`;
  if (after.enum && !before.enum?.every((value) => after.enum.includes(value))) yield `${where} takes fewer values`;
  const tighter = [
    ...LOWER_BOUNDS.filter((bound) => after[bound] > (before[bound] ?? -Infinity)),
    ...UPPER_BOUNDS.filter((bound) => after[bound] < (before[bound] ?? Infinity)),
    ...['pattern', 'format'].filter((rule) => after[rule] && after[rule] !== before[rule]),
  ];
  for (const rule of tighter) yield `${where} has a stricter ${rule}`;
  if (after.additionalProperties === false && before.additionalProperties !== false) yield `${where} was closed`;
  for (const name of after.required ?? []) {
    if (!before.required?.includes(name)) yield `${where}.${name} became required`;
  }
  yield* memberChanges(before, after, where, requestChanges);
}

/** What `before` promised and `after` does not. */
function* replyChanges(before, after, where) {
  if (before.anyOf || after.anyOf) {
    const wasPromised = (now) => branchesOf(before).some((old) => replyChanges(old, now, where).next().done);
    if (!branchesOf(after).every(wasPromised)) yield `${where} has a new form`;
    return;
  }
  if (!includesType(before.type, after.type)) yield `${where} changed its type`;
  if (after.enum && before.enum?.some((value) => !after.enum.includes(value))) yield `${where} lost a value`;
  for (const name of before.required ?? []) {
    if (after.properties?.[name] && !after.required?.includes(name)) yield `${where}.${name} became optional`;
  }
  yield* memberChanges(before, after, where, replyChanges);
}

function* memberChanges(before, after, where, compare) {
  for (const [name, schema] of Object.entries(before.properties ?? {})) {
    if (after.properties?.[name]) yield* compare(schema, after.properties[name], `${where}.${name}`);
    else yield `${where}.${name} was removed`;
  }
  for (const key of ['items', 'additionalProperties']) {
    if (isSchema(before[key]) && isSchema(after[key])) yield* compare(before[key], after[key], `${where}[]`);
  }
}
