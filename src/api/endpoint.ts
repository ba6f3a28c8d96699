// Serves a route: authenticates the caller, parses the request, runs the handler, and logs and counts the reply.
// This is one function rather than a chain of middleware, which keeps polls cheap.
import { randomUUID } from 'node:crypto';
import type { Context } from 'hono';
import { admit, authenticate, authorise, type Caller } from '../hub/access/caller.ts';
import { asHubError, describeFailure, HubError } from '../hub/core/error.ts';
import type { HubEnv } from '../hub/core/hub.ts';
import { hashToken } from '../hub/core/secret.ts';
import { explainRefusal } from '../hub/polls/signer.ts';
import { countRequest } from './metrics.ts';
import { problemReply, Reply } from './reply.ts';
import { bearerOf, breakGlassReason, parseParameters, queryOf, readText } from './request.ts';
import type { Call, Route } from './route.ts';

function bearerToken(c: Context): string {
  const token = bearerOf(c.req.header('authorization'));
  if (token) return token;
  throw new HubError('unauthenticated', 'Send a token in the header "Authorization: Bearer TOKEN"');
}

async function handleWithBody(route: Route, call: Call): Promise<unknown> {
  const text = await readText(call.c);
  const work = () => route.handle({ ...call, body: route.readBody?.(text, call.params.name) });
  return call.hub.bodyLimiter?.run(text.length, work) ?? work();
}

function responseOf({ replies }: Route, result: unknown): Response {
  const { status, data, headers } =
    result instanceof Reply ? result : new Reply(Number(Object.keys(replies)[0]), result);
  const { schema, text: mediaType } = replies[status] ?? {};
  if (!schema) return new Response(null, { status, headers });
  const text = mediaType ? String(data) : JSON.stringify(data);
  return new Response(text, { status, headers: { 'content-type': mediaType ?? 'application/json', ...headers } });
}

export function endpoint(route: Route): (c: Context<HubEnv>) => Promise<Response> {
  const { operationId } = route;
  const queryKeys = Object.keys(route.query.shape);

  return async (c) => {
    const { hub } = c.env;
    const started = performance.now();
    const requestId = randomUUID();
    let caller: Caller | undefined;
    let params: Record<string, unknown> | undefined;
    let failure: object | undefined;
    let response: Response;
    try {
      const token = bearerToken(c);
      const found = c.env.admitted ? authenticate(hub, hashToken(token), token) : admit(hub, token);
      caller = await found.catch((error) => explainRefusal(hub, operationId, token, error));
      caller.requestId = requestId;
      // The use case authorises too. Doing so here refuses a caller before its parameters and body are read.
      authorise(caller, operationId, c.req.param('name'));
      caller.breakGlass = breakGlassReason(c, caller);
      params = parseParameters(route.params, c.req.param());
      const query = parseParameters(route.query, queryOf(c, queryKeys, route.ignoresUnknownQuery));
      if (typeof query.reason === 'string') caller.reason = query.reason;
      if (typeof query.commit === 'string') caller.commit = query.commit;
      const call = { c, hub, caller, params, query, body: undefined };
      response = responseOf(route, await (route.body ? handleWithBody(route, call) : route.handle(call)));
    } catch (error) {
      if (!(error instanceof HubError)) failure = describeFailure(error);
      response = problemReply(asHubError(error), requestId);
    }

    const { status } = response;
    const ms = performance.now() - started;
    // Unchanged polls are most of the traffic and say nothing, so they are only counted.
    countRequest(operationId, status, status === 304 ? undefined : ms);
    if (status === 304) return response;
    const line = {
      requestId,
      operation: operationId,
      name: params?.name,
      token: caller?.id,
      status,
      ms: Math.round(ms),
    };
    if (status >= 500) hub.log.error({ ...line, ...failure }, 'request failed');
    else hub.log.info(line, 'request');
    response.headers.set('x-request-id', requestId);
    response.headers.set('cache-control', 'no-store');
    return response;
  };
}
