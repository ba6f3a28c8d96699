// Makes the OpenAPI document from the declared operations.
import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import { Problem } from '../contract/index.ts';
import { PUBLIC_OPERATIONS } from '../contract/operations/index.ts';
import { PROBLEM_TYPE } from './reply.ts';
import { type ResolvedOperation, resolveOperation, schemaNamed } from './route.ts';
import { ROUTE_GROUPS } from './routes/index.ts';

const BODY_TYPES = ['application/json', 'application/yaml'];

const DESCRIPTION = `Bodies are JSON or YAML, up to 3 MiB, and a list or a map in them has up to 1,000 entries unless stated otherwise.
Errors are RFC 9457 problems; refused content is 422 and lists its findings.
Lists are \`{items, next}\`: pass \`next\` as \`cursor\` until it is null. \`x-roles\` names the tokens that a route takes.
An admin passes approvals and freezes with the header \`Fleetconf-Break-Glass\`, whose value is the percent-encoded reason.`;

function responsesOf(replies: ResolvedOperation['replies']): RouteConfig['responses'] {
  const described = Object.entries(replies).map(([status, { description, schema, text = 'application/json' }]) => [
    status,
    { description, ...(schema && { content: { [text]: { schema } } }) },
  ]);
  const failure = { description: 'What went wrong.', content: { [PROBLEM_TYPE]: { schema: Problem } } };
  return { ...Object.fromEntries(described), default: failure };
}

function describeOperation(tag: string, operationId: string, operation: ResolvedOperation): RouteConfig {
  const { method, path, summary, description, roles, params, query, headers, body } = operation;
  const requestBody = body && {
    required: !body.optional,
    content: Object.fromEntries(
      (body.mediaTypes ?? BODY_TYPES).map((type) => [type, { schema: schemaNamed(body.schema) }]),
    ),
  };
  return {
    ...{ method, path, operationId, summary, description },
    tags: [tag],
    ...(roles.length > 0 ? { 'x-roles': roles, security: [{ token: [] }] } : { security: [] }),
    request: { params, query, headers, body: requestBody },
    responses: responsesOf(operation.replies),
  };
}

const operations = [
  ...Object.entries(ROUTE_GROUPS).flatMap(([tag, routes]) =>
    routes.map((route) => describeOperation(tag, route.operationId, route)),
  ),
  ...Object.entries(PUBLIC_OPERATIONS).map(([id, operation]) =>
    describeOperation('Service', id, resolveOperation(operation)),
  ),
];

const generator = new OpenAPIHono();
generator.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
for (const operation of operations) generator.openAPIRegistry.registerPath(operation);

const generated = generator.getOpenAPI31Document({
  openapi: '3.1.0',
  info: { title: 'fleetconf', version: '1', description: DESCRIPTION },
  tags: Object.keys(ROUTE_GROUPS).map((name) => ({ name })),
});

/** The generator writes a nullable reference as `allOf` the reference and a nullable type, which no null can satisfy. */
function allowNull(_key: string, value: { allOf?: [object, { type?: string | string[] }] } | null): unknown {
  if (!value?.allOf?.[1].type?.includes('null')) return value;
  const [reference, { type: _, ...notes }] = value.allOf;
  return { anyOf: [reference, { type: 'null' }], ...notes };
}

export const OPENAPI: object = JSON.parse(JSON.stringify(generated, allowNull));
