import { isObject } from '../../core/formats/json.js';
import type { ReadScalar } from './tree.js';

/** The part of JSON Schema that says which type belongs where. */
interface Shape {
  type?: string;
  anyOf?: Shape[];
  items?: Shape;
  required?: string[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
}

const DECIMAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;
const YES = /^(?:true|yes|on)$/i;
const NO = /^(?:false|no|off)$/i;

/**
 * A number or flag that would print differently from its spelling (`1.10`, `007`, an integer past 2^53) stays text, so
 * that two spellings never become one value. Fields that take a number get it back in `retype`.
 */
export const asSpelled: ReadScalar = (scalar, spelling, path) => {
  const inJsonSchema = path[0] === 'stages' && path[2] === 'summary' && path[3] === 'schema';
  const unsafe = typeof scalar === 'number' && !(Math.abs(scalar) <= Number.MAX_SAFE_INTEGER);
  return scalar === null || inJsonSchema || (String(scalar) === spelling && !unsafe) ? scalar : spelling;
};

/**
 * Gives each scalar the type that its field takes: `name: 2024` is text, `tolerance: 0.50` a number and
 * `approval: yes` a flag. A field left empty is dropped. What cannot be converted is left for the validator to name.
 */
export function retype(value: unknown, schema: object): unknown {
  const shapes = (schema as Shape).anyOf ?? [schema as Shape];
  const shapeFor = (type: string) => shapes.find((shape) => shape.type === type);

  if (Array.isArray(value)) {
    const items = shapeFor('array')?.items;
    return items ? value.map((item) => retype(item, items)) : value;
  }
  if (isObject(value)) {
    const shape = shapeFor('object');
    return shape ? retypeFields(value, shape) : value;
  }
  // An empty "effect:" must be refused for what it lacks, not taken for a stage without an effect.
  if (value === null) return (schema as Shape).required ? {} : value;
  const text = String(value);
  const [flag, number] = [shapeFor('boolean'), shapeFor('number') ?? shapeFor('integer')];
  // A field that takes any scalar keeps the spelling.
  const anyScalar = shapeFor('string') && flag;
  if (!anyScalar && number && DECIMAL.test(text)) return Number(text);
  if (!anyScalar && flag && (YES.test(text) || NO.test(text))) return YES.test(text);
  return shapeFor('string') ? text : value;
}

function retypeFields(fields: Record<string, unknown>, { properties = {}, additionalProperties }: Shape) {
  const known = (key: string) => Object.hasOwn(properties, key);
  const entries = Object.entries(fields).map(([key, value]) => {
    const shape = known(key) ? properties[key] : additionalProperties;
    return [key, typeof shape === 'object' ? retype(value, shape) : value] as const;
  });
  return Object.fromEntries(entries.filter(([key, value]) => value !== null || !known(key)));
}
