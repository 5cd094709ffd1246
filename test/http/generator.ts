// Makes requests from OpenAPI operations: ones that fit their schema, and ones with something wrong.
import fc from 'fast-check';

const ODD_TEXTS = [
  ...[
    '',
    ' ',
    '.',
    '..',
    '/',
    '../up',
    '/root',
    'a//b',
    'dir/',
    'C:\\x',
    '%',
    '%00',
    '\0',
    '\n',
    '\ud800',
    'é',
    'e\u0301',
  ],
  ...['__proto__', 'constructor', 'toString', '.store', '{address}', "' OR 1=1 --", '<b>', '-1', '1e999', '0', 'null'],
  ...['0000-01-01T00:00:00Z', '9999-12-31T23:59:59-23:59', '2030-02-31T00:00:00Z', '😀'.repeat(128), 'x'.repeat(5000)],
];
const ODD_NUMBERS = [0, 1, 2, -1, 0.5, 1000, 2 ** 31, 2 ** 53 - 1, 2 ** 53, 1e308, -1e308, 5e-324];
const nested = (depth) => (depth === 0 ? [] : [nested(depth - 1)]);
const ODD_VALUES = [
  null,
  true,
  false,
  [],
  {},
  [null],
  [{}],
  nested(60),
  nested(100),
  JSON.parse('{"__proto__": {"a": 1}}'),
];
const ODD_BODIES = ['', '{', 'null', '[]', '"text"', '{"a":1,"a":2}', '{"a":1e999}', '\ufeff{}', '{} {}', '\0\0'];

/** `exchanges` are real requests and replies. Their values, by field name, let made-up requests hit things that exist. */
export function generator(seed, exchanges) {
  const draws = fc.sample(fc.noBias(fc.infiniteStream(fc.noBias(fc.nat()))), { seed, numRuns: 1 })[0];
  const below = (count) => draws.next().value % count;
  const chance = (percent) => below(100) < percent;
  const pick = (items) => items[below(items.length)];
  const some = (make, least = 0) => Array.from({ length: least + below(3) }, make);
  const odd = () => structuredClone(pick(pick([ODD_TEXTS, ODD_NUMBERS, ODD_VALUES])));

  const known = new Map();
  const learn = (value) =>
    JSON.stringify(value, (name, each) => {
      if (typeof each === 'string' || typeof each === 'number')
        known.set(name, (known.get(name) ?? new Set()).add(each));
      return each;
    });
  learn(
    exchanges.filter(({ route }) => route !== 'createToken').map(({ params, query, body }) => [params, query, body]),
  );
  const seen = (name, type) => [...(known.get(name) ?? [])].filter((each) => typeof each === type);

  function scalar(schema, name) {
    const type = schema.type === 'string' ? 'string' : 'number';
    if (seen(name, type).length > 0 && chance(85)) return pick(seen(name, type));
    if (schema.format === 'date-time') return pick(ODD_TEXTS.filter((text) => /^\d{4}-/.test(text)));
    if (schema.pattern?.includes('a-f')) return pick(['a', 'F']).repeat(64);
    if (type === 'string') return pick(ODD_TEXTS);
    const { minimum = -Infinity, maximum = Infinity } = schema;
    return pick(
      ODD_NUMBERS.filter((n) => n >= minimum && n <= maximum && (schema.type === 'number' || Number.isInteger(n))),
    );
  }

  function fitting(schema, name = '') {
    if (schema.anyOf) return fitting(pick(schema.anyOf), name);
    if (schema.enum) return pick(schema.enum);
    if (schema.type === 'array') return some(() => fitting(schema.items, name), schema.minItems);
    if (schema.type === 'boolean') return chance(50);
    if (schema.type === 'null') return null;
    if (schema.type !== 'object') return schema.type ? scalar(schema, name) : odd();
    const fields = Object.entries(schema.properties).filter(
      ([field]) => schema.required?.includes(field) || chance(35),
    );
    const free = schema.additionalProperties;
    const extra = free ? some(() => [pick(['site', 'rows', 'orders.db', pick(ODD_TEXTS)]), free]) : [];
    return Object.fromEntries([...fields, ...extra].map(([field, each]) => [field, fitting(each, field)]));
  }

  /** `value` with one place in it replaced, removed, doubled or added. */
  function spoiled(value) {
    if (typeof value !== 'object' || value === null) return odd();
    const entries = Object.entries(value);
    const at = below(entries.length || 1);
    if (entries.length === 0 || chance(8)) entries.push([pick(ODD_TEXTS), odd()]);
    else if (chance(10)) entries.splice(at, 1);
    else if (Array.isArray(value) && chance(15)) entries.push(entries[at]);
    else entries[at][1] = chance(15) ? odd() : spoiled(entries[at][1]);
    return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
  }

  function jsonText(schema, real) {
    if (chance(4)) return pick(ODD_BODIES);
    const sound = typeof real === 'object' && chance(50) ? real : fitting(schema);
    return JSON.stringify(chance(45) ? spoiled(sound) : sound);
  }

  const listingLine = () => `${pick([...seen('sha256', 'string'), 'abc'])}  ${pick(ODD_TEXTS)}\n`;
  // A URL cannot say `.` or `..`, nor half a character.
  const segment = (text) => (/^\.\.?$/.test(text) ? '...' : text.toWellFormed());

  /** A variation on the `real` exchange with `operation`. */
  function request({ parameters = [], requestBody }, real) {
    const call = { route: real.route, params: {}, query: {}, headers: {} };
    for (const { in: place, name, schema, required } of parameters) {
      if (place === 'path') call.params[name] = chance(85) ? real.params[name] : segment(scalar(schema, name));
      if (place === 'query' && (required || chance(25))) call.query[name] = chance(85) ? fitting(schema, name) : odd();
    }
    if (!requestBody) return call;
    if (chance(15)) call.headers['idempotency-key'] = `key-${below(5)}`;
    if (requestBody.content['text/plain'] && chance(20)) return { ...call, body: some(listingLine).join('') };
    call.headers['content-type'] = 'application/json';
    return { ...call, body: jsonText(requestBody.content['application/json'].schema, real.body) };
  }

  return { request, below, chance, pick, learn };
}
