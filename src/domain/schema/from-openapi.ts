// Builds shapes from the schema of a CRD. A CRD is input like any other, and may hold anything.
import { integerAt, isObject, type JsonObject, objectAt, objectsAt, textsAt } from '../json/value.ts';
import { targetOf } from '../releases/releases.ts';
import { celConstraint, keywordConstraints } from './crd-constraints.ts';
import { childOf, type JsonType, pruneAndDefault, type Shape, type Traits } from './shape.ts';

const TYPES: JsonType[] = ['object', 'array', 'string', 'integer', 'number', 'boolean'];
/** The most checks of one field. Each runs again for every value that the field has in a document. */
const MOST_CHECKS = 100;
const MOST_DEFAULT_BYTES = 2000;

export class SchemaTooCostly extends Error {}

interface BuildContext {
  /** The built-in shape of the same field, which knows what is secret and what the operator can read. */
  builtIn: Shape | undefined;
  confidential: boolean;
  /** The built-in shape has limits of fleetconf's own, which hold whatever the API server takes. */
  keepsLimits: boolean;
  isRoot?: boolean;
}

function typeOf(schema: JsonObject): JsonType {
  return TYPES.find((type) => type === schema.type) ?? 'any';
}

function traitsIn(schema: JsonObject, confidential: boolean): Traits {
  const listType = schema['x-kubernetes-list-type'];
  const [first, ...more] = listType === 'map' ? textsAt(schema, 'x-kubernetes-list-map-keys') : [];
  if (more.length > MOST_CHECKS) throw new SchemaTooCostly(`A list has more than ${MOST_CHECKS} keys`);
  return {
    default: schema.default ?? undefined,
    set: listType === 'set',
    key: first === undefined ? undefined : { field: more.length > 0 ? [first, ...more] : first },
    confidential,
  };
}

function valuesOf(schema: JsonObject, hasFields: boolean): JsonObject | undefined {
  if (schema.type === 'array') return objectAt(schema, 'items') ?? {};
  const takesAnyKey = schema.additionalProperties === true || schema['x-kubernetes-preserve-unknown-fields'] === true;
  return objectAt(schema, 'additionalProperties') ?? (takesAnyKey && hasFields ? {} : undefined);
}

/** Defaults have defaults of their own, and could multiply at each level. */
function checkDefaults(shape: Shape): void {
  const fits = (value: unknown): boolean => JSON.stringify(value).length <= MOST_DEFAULT_BYTES;
  const filled = (value: unknown): unknown => pruneAndDefault(shape, value, { target: targetOf({}), defaults: true });
  if ([shape.traits.default ?? {}, {}].every((value) => fits(value) && fits(filled(value)))) return;
  throw new SchemaTooCostly(`The defaults of one field take more than ${MOST_DEFAULT_BYTES} bytes`);
}

function build(schema: JsonObject, { builtIn, confidential, keepsLimits, isRoot = false }: BuildContext): Shape {
  // No release changes a field's type, and the kinds rely on the type that they know.
  if (builtIn && builtIn.type !== typeOf(schema)) return builtIn;
  const below = (child: JsonObject, builtInChild: Shape | undefined): Shape =>
    build(child, {
      builtIn: builtInChild,
      keepsLimits,
      confidential: confidential || builtInChild?.traits.confidential === true,
    });
  const declared = Object.entries(objectAt(schema, 'properties') ?? {}).flatMap(([name, field]): [string, Shape][] =>
    isObject(field) ? [[name, below(field, builtIn && childOf(builtIn, name))]] : [],
  );
  const type = typeOf(schema);
  const values = valuesOf(schema, declared.length > 0);
  const isOpen = values || schema['x-kubernetes-preserve-unknown-fields'] === true;
  const shape: Shape = {
    type,
    checkScalar: keepsLimits && builtIn ? builtIn.checkScalar : () => undefined,
    traits: traitsIn(schema, confidential),
    constraints: [],
    fields: type === 'object' && (declared.length > 0 || !isOpen) ? new Map(declared) : undefined,
    required: textsAt(schema, 'required'),
    defaulted: declared.filter(([, field]) => field.traits.default !== undefined),
    checkKey: undefined,
    values: values && below(values, builtIn?.values),
    minItems: integerAt(schema, 'minItems') ?? 0,
    maxItems: integerAt(schema, 'maxItems') ?? Infinity,
    alsoTakes: schema.nullable === true ? (value) => value === null : undefined,
  };
  const rules = objectsAt(schema, 'x-kubernetes-validations');
  if (rules.length + shape.required.length + Object.keys(schema).length > MOST_CHECKS) {
    throw new SchemaTooCostly(`One field has more than ${MOST_CHECKS} keywords, rules and required fields`);
  }
  checkDefaults(shape);
  shape.constraints = [
    ...keywordConstraints(schema, confidential),
    ...(builtIn?.constraints.filter(({ rule }) => rule === 'integer-overflow') ?? []),
    ...rules.map((rule) => celConstraint(shape, rule, isRoot)),
  ];
  return shape;
}

/** The shape of one part of a document. It has the sections that the built-in shape has, and requires none of them. */
export function shapeOfOpenApi(schema: JsonObject, builtIn: Shape, keepsLimits: boolean): Shape {
  const sections = [...(builtIn.fields?.keys() ?? [])].map((name) => [name, objectAt(schema, 'properties', name)]);
  const root = {
    type: 'object',
    properties: Object.fromEntries(sections),
    'x-kubernetes-validations': schema['x-kubernetes-validations'],
  };
  const shape = build(root, { builtIn, keepsLimits, confidential: builtIn.traits.confidential ?? false, isRoot: true });
  return { ...shape, defaulted: [] };
}

/** The shape of a whole manifest. Its metadata is Kubernetes' own, and takes anything here. */
export function shapeOfKind(schema: JsonObject, confidential: boolean): Shape {
  const header = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: {} };
  const properties = { ...objectAt(schema, 'properties'), ...header };
  const required = textsAt(schema, 'required').filter((field) => field !== 'status');
  const context = { builtIn: undefined, keepsLimits: false, confidential, isRoot: true };
  return build({ ...schema, type: 'object', properties, required }, context);
}
