import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import { PROBLEM_TYPE } from './http/problem.ts';
import type { Reply, Route } from './http/route.ts';
import { ROUTE_GROUPS } from './routes/index.ts';
import { problem } from './schemas/common.ts';

const BODY_TYPES = ['application/json', 'application/yaml'];

const DESCRIPTION = `Bodies are JSON or YAML, up to 3 MiB. Errors are RFC 9457 problems; refused content is 422 and lists its findings.
Lists are \`{items, next}\`: pass \`next\` as \`cursor\` until it is null. \`x-roles\` names the tokens that a route takes.`;

function responsesOf(replies: Record<number, Reply>): RouteConfig['responses'] {
  const described = Object.entries(replies).map(([status, { description, schema, mediaType = 'application/json' }]) => [
    status,
    { description, ...(schema && { content: { [mediaType]: { schema } } }) },
  ]);
  const failure = { description: 'What went wrong.', content: { [PROBLEM_TYPE]: { schema: problem } } };
  return { ...Object.fromEntries(described), default: failure };
}

function operationOf(tag: string, route: Route): RouteConfig {
  const { method, path, operationId, summary, description, body } = route;
  const types = body?.mediaTypes ?? BODY_TYPES;
  return {
    ...{ method, path, operationId, summary, description },
    tags: [tag],
    'x-roles': route.roles,
    security: [{ token: [] }],
    request: {
      params: z.object(route.params),
      query: z.object(route.query),
      headers: z.object(route.headers),
      body: body && {
        required: !body.optional,
        content: Object.fromEntries(types.map((type) => [type, { schema: body.schema }])),
      },
    },
    responses: responsesOf(route.replies),
  };
}

function open(path: string, operationId: string, summary: string, reply: Omit<Reply, 'description'>): RouteConfig {
  const responses = responsesOf({ 200: { description: 'It does.', ...reply } });
  return { method: 'get', path, operationId, summary, tags: ['Service'], security: [], responses };
}

const ok = z.object({ status: z.literal('ok') });
const operations = [
  ...Object.entries(ROUTE_GROUPS).flatMap(([tag, routes]) => routes.map((route) => operationOf(tag, route))),
  open('/healthz', 'getHealth', 'Check that the process runs', { schema: ok }),
  open('/readyz', 'getReadiness', 'Check that the hub reaches its database', { schema: ok }),
];

const generator = new OpenAPIHono();
generator.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
for (const operation of operations) generator.openAPIRegistry.registerPath(operation);

export const OPENAPI = generator.getOpenAPI31Document({
  openapi: '3.1.0',
  info: { title: 'fleetconf', version: '1', description: DESCRIPTION },
  tags: Object.keys(ROUTE_GROUPS).map((name) => ({ name })),
});
