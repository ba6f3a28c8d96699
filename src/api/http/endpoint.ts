// The way of every request with a token. It is one function and no middleware chain, since polls take it too.
import { randomUUID } from 'node:crypto';
import type { Context } from 'hono';
import { z } from 'zod';
import { admit, authenticate, type Caller, requireRole } from '../../hub/caller.ts';
import { asHubError, describeFailure, HubError } from '../../hub/error.ts';
import type { HubEnv } from '../../hub/hub.ts';
import { hashToken } from '../../hub/secret.ts';
import { countRequest } from '../metrics.ts';
import { readText } from './body.ts';
import { parseParameters, queryOf } from './parameters.ts';
import { problemReply } from './problem.ts';
import type { Route } from './route.ts';

export function bearerOf(authorization = ''): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1];
}

function bearerToken(c: Context): string {
  const token = bearerOf(c.req.header('authorization'));
  if (token) return token;
  throw new HubError('unauthenticated', 'Send a token in the header "Authorization: Bearer TOKEN"');
}

export function authorise(caller: Caller, { roles, operationId }: Route, name: string | undefined): void {
  requireRole(caller, roles, operationId);
  if (caller.cluster && caller.cluster.name !== name) {
    throw new HubError('forbidden', `This token is for the cluster ${caller.cluster.name} alone`);
  }
}

async function handleWithBody(route: Route, call: Parameters<Route['handle']>[0]): Promise<Response> {
  const text = await readText(call.c);
  const work = () => route.handle({ ...call, body: route.body?.read(text, call.params.name) });
  return call.hub.intake?.run(text.length, work) ?? work();
}

export function endpoint(route: Route): (c: Context<HubEnv>) => Promise<Response> {
  const { operationId } = route;
  const [paramsSchema, querySchema] = [z.object(route.params), z.object(route.query)];
  const queryKeys = Object.keys(querySchema.shape);

  return async (c) => {
    const { hub } = c.env;
    const started = performance.now();
    const requestId = randomUUID();
    let caller: Caller | undefined;
    let params: Record<string, unknown> | undefined;
    let failure: object | undefined;
    let reply: Response;
    try {
      const token = bearerToken(c);
      caller = await (c.env.admitted ? authenticate(hub, hashToken(token)) : admit(hub, token));
      caller.requestId = requestId;
      authorise(caller, route, c.req.param('name'));
      params = parseParameters(paramsSchema, c.req.param());
      const query = parseParameters(querySchema, queryOf(c, queryKeys, route.ignoresUnknownQuery));
      const call = { c, hub, caller, params, query, body: undefined };
      reply = await (route.body ? handleWithBody(route, call) : route.handle(call));
    } catch (error) {
      if (!(error instanceof HubError)) failure = describeFailure(error);
      reply = problemReply(asHubError(error), requestId);
    }

    const { status } = reply;
    const ms = performance.now() - started;
    // Unchanged polls are most of the traffic and say nothing, so they are only counted.
    countRequest(operationId, status, status === 304 ? undefined : ms);
    if (status === 304) return reply;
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
    reply.headers.set('x-request-id', requestId);
    reply.headers.set('cache-control', 'no-store');
    return reply;
  };
}
