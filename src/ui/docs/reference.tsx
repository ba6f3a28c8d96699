// The API reference, rendered from as much of OpenAPI 3.1 as the hub's own document uses.
import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import type { z } from 'zod';
import { plural } from '../format.ts';
import { renderPage } from '../layout.tsx';
import { Card, Heading, withCode } from '../parts/blocks.tsx';
import type { Tone } from '../parts/status.tsx';
import type { UiContext } from '../request.ts';
import { exampleOf, SET_UP } from './examples.ts';

type Limit = `${'min' | 'max'}${'imum' | 'Length' | 'Items'}`;
type Keyword = '$ref' | 'description' | 'required' | 'enum' | 'default' | 'format' | 'pattern' | Limit;

interface Schema extends Pick<z.core.JSONSchema.BaseSchema, Keyword> {
  type?: string | string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema | boolean;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

type Content = Record<string, { schema?: Schema }>;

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

type Endpoint = Operation & { method: string; path: string };

export interface OpenApi {
  info: { description: string };
  tags: { name: string }[];
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

const Prose: FC<{ text: string | undefined }> = ({ text }) => (text ? <p>{withCode(text)}</p> : null);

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

const Fields: FC<{ schema: Schema }> = ({ schema }) => {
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

const Field: FC<FieldProps> = ({ name, schema, note, description }) => {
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

const METHOD_TONES: Record<string, Tone> = { get: 'busy', post: 'good', put: 'warn', patch: 'odd', delete: 'bad' };

const schemaOf = (content: Content = {}): Schema => Object.values(content)[0]?.schema ?? {};
const typesOf = (content: Content = {}): string => Object.keys(content).join(', ');

const Part: FC<PropsWithChildren<{ title: string }>> = ({ title, children }) => (
  <div class="part">
    <h4>{title}</h4>
    <ul class="fields">{children}</ul>
  </div>
);

const OperationView: FC<{ endpoint: Endpoint }> = ({ endpoint }) => {
  const { operationId, method, path, parameters = [], requestBody: body, responses, 'x-roles': roles } = endpoint;
  return (
    <article class="card operation" id={operationId}>
      <header>
        <h3>
          <span class={`badge ${METHOD_TONES[method]}`}>{method.toUpperCase()}</span> <code>{path}</code>
        </h3>
        <a class="mono muted" href={`#${operationId}`}>
          {operationId}
        </a>
      </header>
      <div class="pad">
        <strong>{endpoint.summary}</strong>
        <Prose text={endpoint.description} />
      </div>
      <div class="part">
        <h4>Example</h4>
        <pre class="command example">{exampleOf(operationId, method, path)}</pre>
      </div>
      <div class="part">
        <h4>Roles</h4>
        <p class="chips">{roles?.map((role) => <span class="chip">{role}</span>) ?? 'Needs no token'}</p>
      </div>
      {parameters.length > 0 && (
        <Part title="Parameters">
          {parameters.map((parameter) => (
            <Field {...parameter} note={`in the ${parameter.in}${parameter.required ? ', required' : ''}`} />
          ))}
        </Part>
      )}
      {body && (
        <Part title="Body">
          <Field
            name={body.required ? 'required' : 'optional'}
            schema={schemaOf(body.content)}
            note={typesOf(body.content)}
          />
        </Part>
      )}
      <Part title="Replies">
        {Object.entries(responses).map(([status, { description, content }]) => (
          <Field
            name={status === 'default' ? '4xx, 5xx' : status}
            schema={schemaOf(content)}
            note={typesOf(content)}
            description={description}
          />
        ))}
      </Part>
    </article>
  );
};

export function renderReference(c: UiContext, { info, tags, paths, components }: OpenApi): Promise<string> {
  const { schemas } = components;
  const endpoints = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path })),
  );
  const groups = tags.map(({ name }) => ({ name, members: endpoints.filter((each) => each.tags.includes(name)) }));
  const names = Object.keys(schemas).sort((a, b) => a.localeCompare(b, 'en'));
  const index = (name: string, ids: string[], prefix = ''): Child => (
    <details>
      <summary>{name}</summary>
      {ids.map((id) => (
        <a href={`#${prefix}${id}`}>{id}</a>
      ))}
    </details>
  );
  return renderPage(
    c,
    { title: 'API reference', section: 'API' },
    <>
      <Heading title="API reference">
        Rendered from <a href="/openapi.json">openapi.json</a>
      </Heading>
      <div class="reference">
        <nav class="card" aria-label="Contents">
          {groups.map(({ name, members }) =>
            index(
              name,
              members.map(({ operationId }) => operationId),
            ),
          )}
          {index('Schemas', names, 'schema-')}
        </nav>
        <div class="stack">
          <Card title="Basics">
            <div class="pad stack">
              {info.description.split('\n').map((text) => (
                <Prose text={text} />
              ))}
              <p>
                The examples need bash, curl 7.82 and jq, and an admin's <code>FLEETCONF_URL</code> and{' '}
                <code>FLEETCONF_TOKEN</code>. Try them on <code>fleetconf demo</code>. Run this first, which stores the
                resources named <code>example</code> that they use:
              </p>
              <pre class="command example">{SET_UP}</pre>
            </div>
          </Card>
          {groups.map(({ name, members }) => [
            <h2 class="chapter">{name}</h2>,
            members.map((endpoint) => <OperationView endpoint={endpoint} />),
          ])}
          <h2 class="chapter">Schemas</h2>
          {names.map((name) => (
            <article class="card" id={`schema-${name}`}>
              <header>
                <h3>{name}</h3>
              </header>
              <div class="pad stack">
                <Prose text={schemas[name]?.description} />
                <Fields schema={schemas[name] ?? {}} />
              </div>
            </article>
          ))}
        </div>
      </div>
    </>,
  );
}
