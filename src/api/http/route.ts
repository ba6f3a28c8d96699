import type { Context } from 'hono';
import type { z } from 'zod';
import type { Role } from '../../domain/resources.ts';
import type { Caller } from '../../hub/caller.ts';
import type { Hub, HubEnv } from '../../hub/hub.ts';
import type { Body } from './body.ts';

export const READERS: readonly Role[] = ['viewer', 'editor', 'admin'];
export const EDITORS: readonly Role[] = ['editor', 'admin'];
export const ADMINS: readonly Role[] = ['admin'];
/** These reach their own cluster alone. */
export const AGENTS: readonly Role[] = ['agent', 'enrolled'];

export interface Reply {
  description: string;
  schema?: z.ZodType;
  /** JSON by default. */
  mediaType?: string;
}

export interface Call<Params, Query, Content> {
  c: Context<HubEnv>;
  hub: Hub;
  caller: Caller;
  params: Params;
  query: Query;
  body: Content;
}

type Parsed<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

export interface Route<
  Params extends z.ZodRawShape = z.ZodRawShape,
  Query extends z.ZodRawShape = z.ZodRawShape,
  Content = unknown,
> {
  method: 'get' | 'put' | 'patch' | 'post' | 'delete';
  path: string;
  operationId: string;
  summary: string;
  description?: string;
  roles: readonly Role[];
  params?: Params;
  query?: Query;
  /** Unknown parameters are refused unless this is set: a mistyped `dryRun` must not write. */
  ignoresUnknownQuery?: boolean;
  headers?: z.ZodRawShape;
  body?: Body<Content>;
  replies: Record<number, Reply>;
  handle(call: Call<Parsed<Params>, Parsed<Query>, Content>): Promise<Response> | Response;
}

/** Types the handler by the route's own schemas. */
export function route<Params extends z.ZodRawShape, Query extends z.ZodRawShape, Content = undefined>(
  definition: Route<Params, Query, Content>,
): Route {
  return definition as Route;
}
