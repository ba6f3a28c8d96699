// A route is an operation of the contract together with its handler. `route` types the handler from the operation's
// declaration, and looks up the schemas that the declaration names. endpoint.ts then serves the route.
import type { Context } from 'hono';
import { z } from 'zod';
import * as Api from '../contract/index.ts';
import { OPERATIONS, type OperationId, type Operations } from '../contract/operations/index.ts';
import type {
  Contract,
  DataOf,
  DeclaredBody,
  DeclaredReply,
  Operation,
  SchemaName,
  ShapeName,
} from '../contract/operations/operation.ts';
import type { Precondition } from '../domain/changes/change.ts';
import { parseBody } from '../domain/text/parse.ts';
import type { Caller } from '../hub/access/caller.ts';
import type { Hub, HubEnv } from '../hub/core/hub.ts';
import type { Reply } from './reply.ts';
import { checked, preconditionOf, readResource } from './request.ts';

/** What a handler is given. */
export interface Call<Params = Record<string, unknown>, Query = Record<string, unknown>, Body = unknown> {
  c: Context<HubEnv>;
  hub: Hub;
  caller: Caller;
  params: Params;
  query: Query;
  body: Body;
}

/** Parses and checks a request's body. `name` is the resource's name in the path. */
type BodyReader<Body = unknown> = (text: string, name: unknown) => Body;

/** An operation with its schemas in place of their names. */
export interface ResolvedOperation extends Omit<Operation, 'method' | 'query' | 'headers' | 'replies'> {
  method: Lowercase<Operation['method']>;
  params: z.ZodObject;
  query: z.ZodObject;
  headers: z.ZodObject;
  replies: Record<number, Pick<DeclaredReply, 'description' | 'text'> & { schema?: z.ZodType }>;
}

export interface Route extends ResolvedOperation {
  operationId: OperationId;
  /** Undefined if the route takes no body. */
  readBody: BodyReader | undefined;
  handle(call: Call): unknown;
}

type PathParameter = keyof typeof Api.PATH_PARAMETERS;
type Parsed<Shape> = Shape extends z.ZodRawShape ? z.output<z.ZodObject<Shape>> : never;
type PlaceholdersOf<Path> = Path extends `${string}{${infer Key}}${infer Rest}` ? Key | PlaceholdersOf<Rest> : never;

type ParamsOf<Path> = Pick<Parsed<typeof Api.PATH_PARAMETERS>, PlaceholdersOf<Path> & PathParameter>;
type ParsedQuery<Declared> = Declared extends { query: infer Name extends ShapeName } ? Parsed<Contract[Name]> : object;
type ParsedBody<Declared> = Declared extends { body: { schema: infer Name extends SchemaName } }
  ? z.output<Contract[Name]>
  : undefined;

type LowestStatus<Replies> = 200 extends keyof Replies ? 200 : 201 extends keyof Replies ? 201 : keyof Replies;
type VoidIfAbsent<Data> = Data extends undefined ? Awaited<Promise<void>> : Data;

/** Plain data, which gets the lowest declared status, or a Reply with a declared status and that status's data. */
type Result<Replies> =
  | VoidIfAbsent<DataOf<Replies[LowestStatus<Replies>]>>
  | { [Status in keyof Replies & number]: Reply<Status, DataOf<Replies[Status]>> }[keyof Replies & number];

export type Handler<Id extends OperationId, Body = ParsedBody<Operations[Id]>> = (
  call: Call<ParamsOf<Operations[Id]['path']>, ParsedQuery<Operations[Id]>, Body>,
) => Result<Operations[Id]['replies']> | Promise<Result<Operations[Id]['replies']>>;

const BY_NAME: Contract = Api;

export const schemaNamed = (name: SchemaName): z.ZodType => BY_NAME[name];

function schemaOfReply({ schema, pageOf, text }: DeclaredReply): z.ZodType | undefined {
  if (schema) return schemaNamed(schema);
  if (pageOf) return Api.pageOf(schemaNamed(pageOf));
  return text ? z.string() : undefined;
}

export function resolveOperation(operation: Operation): ResolvedOperation {
  const { method, path, query, headers, replies } = operation;
  const params = [...path.matchAll(/\{(\w+)\}/g)].map(([, key = '']) => {
    if (!(key in Api.PATH_PARAMETERS)) throw new Error(`PATH_PARAMETERS lacks {${key}} of ${path}`);
    return [key, Api.PATH_PARAMETERS[key as PathParameter]];
  });
  return {
    ...operation,
    method: method.toLowerCase() as ResolvedOperation['method'],
    params: z.object(Object.fromEntries(params)),
    query: z.object(query && BY_NAME[query]),
    headers: z.object(headers && BY_NAME[headers]),
    replies: Object.fromEntries(
      Object.entries(replies).map(([status, reply]) => [status, { ...reply, schema: schemaOfReply(reply) }]),
    ),
  };
}

function readerOf({ schema, resource, optional }: DeclaredBody): BodyReader {
  return (text, name) => {
    if (resource) return checked(schemaNamed(schema), readResource(resource, text, name));
    return checked(schemaNamed(schema), optional && !text.trim() ? {} : parseBody(text));
  };
}

/** The body is checked against its declared schema, unless the route brings its own `readBody`. */
export function route<Id extends OperationId, Body = ParsedBody<Operations[Id]>>(
  operationId: Id,
  handle: NoInfer<Handler<Id, Body>>,
  readBody?: BodyReader<Body>,
): Route {
  const operation = resolveOperation(OPERATIONS[operationId]);
  return {
    ...operation,
    operationId,
    readBody: readBody ?? (operation.body && readerOf(operation.body)),
    handle: handle as Route['handle'],
  };
}

/** Gathers what the use case of a write takes: the resource's name, the query, the precondition and the caller. */
export function writeRequest<Params, Query>(
  call: Call<Params, Query>,
): Params & Query & Precondition & { caller: Caller } {
  return { ...call.params, ...call.query, ...preconditionOf(call.c), caller: call.caller };
}
