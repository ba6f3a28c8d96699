// An operation is one method and path of the HTTP API, with its roles, parameters, body and replies. Each is declared
// once, under its `operationId`. The hub's routes, its table of roles, the OpenAPI document and the client's methods
// are all made from these declarations. They refer to schemas by name, so that the client need not load zod.
import type { z } from 'zod';
import type { Role } from '../constants.ts';
import type * as Api from '../index.ts';
import type { ResourceKind } from '../own-fields.ts';

export const ADMINS: readonly Role[] = ['admin'];
export const EDITORS: readonly Role[] = ['editor', ...ADMINS];
export const PLANNERS: readonly Role[] = ['planner', ...EDITORS];
export const READERS: readonly Role[] = ['viewer', ...PLANNERS];
export const AGENTS: readonly Role[] = ['agent', 'enrolled'];

/** The values that contract/index.ts exports, by name. */
export type Contract = typeof Api;
type NameOf<Kind> = { [Name in keyof Contract]: Contract[Name] extends Kind ? Name : never }[keyof Contract];
export type SchemaName = NameOf<z.ZodType>;
/** Names a set of query parameters or of headers. */
export type ShapeName = NameOf<z.ZodRawShape>;

export interface DeclaredBody {
  schema: SchemaName;
  optional?: true;
  /** The body is a resource of this kind, and may hold the fields that a reply adds to it. */
  resource?: ResourceKind;
  /** By default, JSON and YAML. */
  mediaTypes?: readonly string[];
}

/** A reply that has only a description has no body. */
export interface DeclaredReply {
  description: string;
  schema?: SchemaName;
  /** The reply is a page of such items. `schema` is then needed only if the page has further fields. */
  pageOf?: SchemaName;
  /** The reply is text of this media type. */
  text?: string;
}

interface Declaration {
  summary: string;
  description?: string;
  query?: ShapeName;
  /** Unknown parameters are refused unless this is set, since a mistyped `dryRun` must not write. */
  ignoresUnknownQuery?: true;
  headers?: ShapeName;
  body?: DeclaredBody;
  replies: Record<number, DeclaredReply>;
}

export interface Operation extends Declaration {
  method: 'GET' | 'PUT' | 'PATCH' | 'POST' | 'DELETE';
  /** Each `{PLACEHOLDER}` in it is a key of PATH_PARAMETERS. */
  path: string;
  /** The roles that may call it. Empty if it takes no token. */
  roles: readonly Role[];
}

export function operation<Path extends string, const Declared extends Declaration>(
  methodAndPath: `${Operation['method']} ${Path}`,
  roles: readonly Role[],
  declaration: Declared,
): Declared & Pick<Operation, 'method' | 'roles'> & { path: Path } {
  const [method, path] = methodAndPath.split(' ') as [Operation['method'], Path];
  return { ...declaration, method, path, roles };
}

/** The type of a declared reply's body. */
export type DataOf<Reply> = Reply extends { schema: infer Name extends SchemaName }
  ? z.output<Contract[Name]>
  : Reply extends { pageOf: infer Name extends SchemaName }
    ? Api.Page<z.output<Contract[Name]>>
    : Reply extends { text: string }
      ? string
      : undefined;
