// As much of OpenAPI 3.1 as the hub's own document uses, and how the API reference shows a schema.

import type { Child, FC } from 'hono/jsx';
import type { z } from 'zod';
import { plural } from '../format.ts';
import { withCode } from '../parts/blocks.tsx';

type Limit = `${'min' | 'max'}${'imum' | 'Length' | 'Items'}`;
type Keyword = '$ref' | 'description' | 'required' | 'enum' | 'default' | 'format' | 'pattern' | Limit;

export interface Schema extends Pick<z.core.JSONSchema.BaseSchema, Keyword> {
  type?: string | string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema | boolean;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export type Content = Record<string, { schema?: Schema }>;

interface Operation {
  operationId: string;
  summary: string;
  description?: string;
  tags: string[];
  'x-roles'?: string[];
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: { required?: boolean; content: Content };
  responses: Record<string, { description: string; content?: Content }>;
}

export type Endpoint = Operation & { method: string; path: string };

export interface OpenApi {
  info: { description: string };
  tags: { name: string }[];
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export const Prose: FC<{ text: string | undefined }> = ({ text }) => (text ? <p>{withCode(text)}</p> : null);

/** A reference that is nullable or described anew comes wrapped in `allOf`. */
const flattened = ({ allOf = [], ...schema }: Schema): Schema => Object.assign({}, ...allOf, schema);
const choicesOf = (schema: Schema): Schema[] => schema.anyOf ?? schema.oneOf ?? [];

/** The schema of a list's items or a map's values. */
function entriesOf({ items, additionalProperties: values, properties }: Schema): Schema | undefined {
  return items ?? (!properties && typeof values === 'object' && Object.keys(values).length > 0 ? values : undefined);
}

function typeOf(given: Schema): Child {
  const schema = flattened(given);
  const types = [schema.type ?? []].flat();
  const orNull = types.length > 1 && types.includes('null') && ' or null';
  const name = schema.$ref?.split('/').at(-1);
  const entries = entriesOf(schema);
  if (name) return [<a href={`#schema-${name}`}>{name}</a>, orNull];
  if (entries) return [schema.items ? 'list of ' : 'map of ', typeOf(entries), orNull];
  if (choicesOf(schema).length > 0) return choicesOf(schema).map((choice, i) => [i > 0 && ' or ', typeOf(choice)]);
  return types.join(' or ') || 'any';
}

function span(least: number | undefined, most: number | undefined, unit: string): string[] {
  if (most === undefined) return least === undefined ? [] : [`at least ${least}${unit}`];
  return [least === undefined ? `at most ${most}${unit}` : `${least} to ${most}${unit}`];
}

function limitsOf(schema: Schema): Child[] {
  const entries = entriesOf(schema);
  const literal = (value: unknown): Child => (
    <code>{value && typeof value === 'string' ? value : JSON.stringify(value)}</code>
  );
  return [
    ...(schema.enum ? [schema.enum.map((value, i) => [i > 0 ? ', ' : 'one of ', literal(value)])] : []),
    ...(schema.default === undefined ? [] : [['default ', literal(schema.default)]]),
    ...(schema.format ? [schema.format] : []),
    ...span(schema.minimum, schema.maximum, ''),
    ...span(schema.minItems, schema.maxItems, ' in the list'),
    ...span(schema.minLength, schema.maxLength, ' in length'),
    ...(schema.pattern ? [['matches ', literal(schema.pattern)]] : []),
    ...(entries ? limitsOf(entries) : []),
  ];
}

/** The object that a schema spells out in place, if any. */
function objectIn(schema: Schema): Schema | undefined {
  if (schema.properties) return schema;
  return [entriesOf(schema) ?? [], choicesOf(schema)].flat().map(objectIn).find(Boolean);
}

export const Fields: FC<{ schema: Schema }> = ({ schema }) => {
  const { properties = {}, required = [] } = objectIn(schema) ?? {};
  return (
    <ul class="fields">
      {Object.entries(properties).map(([name, field]) => (
        <Field name={name} schema={field} note={required.includes(name) ? 'required' : undefined} />
      ))}
    </ul>
  );
};

interface FieldProps {
  name: string;
  schema: Schema;
  note?: string;
  description?: string;
}

export const Field: FC<FieldProps> = ({ name, schema, note, description }) => {
  const limits = limitsOf(schema);
  const nested = Object.keys(objectIn(schema)?.properties ?? {}).length;
  return (
    <li>
      <div class="signature">
        <code>{name}</code>
        {Object.keys(schema).length > 0 && <span class="type">{typeOf(schema)}</span>}
        {note && <small>{note}</small>}
      </div>
      <Prose text={description ?? flattened(schema).description} />
      {limits.length > 0 && <p class="limits">{limits.map((limit, i) => [i > 0 && ' · ', limit])}</p>}
      {nested > 0 && (
        <details>
          <summary>{plural(nested, 'field')}</summary>
          <Fields schema={schema} />
        </details>
      )}
    </li>
  );
};
