// The HTTP API, as one Hono app that runs on Node and on Workers. contract/operations/ declares each operation,
// routes/ gives it a handler that calls a use case of the hub, and endpoint.ts serves it.
import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { PUBLIC_OPERATIONS } from '../contract/operations/index.ts';
import { asHubError, describeFailure, HubError } from '../hub/core/error.ts';
import type { HubEnv } from '../hub/core/hub.ts';
import { checkReady } from '../hub/service/operations.ts';
import { getSignOn } from '../hub/sign-on/issuers.ts';
import { endpoint } from './endpoint.ts';
import { problemReply } from './reply.ts';
import { ROUTES } from './routes/index.ts';

/** Makes the document on first use, so that a hub starts without the generator. */
export async function openApiDocument(): Promise<object> {
  return (await import('./openapi.ts')).OPENAPI;
}

function methodsAt(path: string): string[] {
  const fits = (pattern: string): boolean => new RegExp(`^${pattern.replace(/\{\w+\}/g, '[^/]+')}$`).test(path);
  return ROUTES.filter((route) => fits(route.path)).map(({ method }) => method.toUpperCase());
}

export function createApi(): Hono<HubEnv> {
  const app = new Hono<HubEnv>();
  for (const route of ROUTES) app[route.method](route.path.replace(/\{(\w+)\}/g, ':$1'), endpoint(route));

  app.get(PUBLIC_OPERATIONS.getHealth.path, (c) => c.json({ status: 'ok' }));
  app.get(PUBLIC_OPERATIONS.getReadiness.path, async (c) => {
    await checkReady(c.env.hub);
    return c.json({ status: 'ok' });
  });
  app.get(PUBLIC_OPERATIONS.getSignOn.path, async (c) => c.json(await getSignOn(c.env.hub)));
  app.get('/openapi.json', async (c) => c.json(await openApiDocument()));

  app.notFound((c) => {
    const allow = methodsAt(c.req.path).join(', ');
    if (allow) return problemReply(new HubError('method-not-allowed', `It takes ${allow}`), randomUUID(), { allow });
    return problemReply(new HubError('not-found', 'There is no such route. /docs lists them'), randomUUID());
  });
  app.onError((error, c) => {
    const requestId = randomUUID();
    if (!(error instanceof HubError)) c.env.hub.log.error({ requestId, ...describeFailure(error) }, 'request failed');
    return problemReply(asHubError(error), requestId);
  });
  return app;
}
