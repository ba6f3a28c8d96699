import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import { renderPage } from '../layout.tsx';
import { Card, Heading } from '../parts/blocks.tsx';
import type { Tone } from '../parts/status.tsx';
import type { UiContext } from '../request.ts';
import { exampleOf, SET_UP } from './examples.ts';
import { type Content, type Endpoint, Field, Fields, type OpenApi, Prose, type Schema } from './schema.tsx';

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
        <pre class="command example">{exampleOf(endpoint)}</pre>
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
