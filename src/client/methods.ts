// Makes a method of the client from each declared operation. A method takes the path's parameters in their order, then
// the body if the operation has one, and last the query parameters as one object.
import type { z } from 'zod';
import type * as Api from '../contract/index.ts';
import { OPERATIONS, type Operations, PUBLIC_OPERATIONS } from '../contract/operations/index.ts';
import type { Contract, DataOf, Operation, SchemaName, ShapeName } from '../contract/operations/operation.ts';
import type { JsonObject } from '../domain/json/value.ts';
import type { Connection, RequestParts } from './connection.ts';

/** A list on the hub. Nothing is fetched until it is read, and then a page at a time. */
export class Listing<Item, Reply extends Api.Page<Item> = Api.Page<Item>> implements AsyncIterable<Item> {
  /** The first page, or the one that an earlier page's `next` names. */
  readonly page: (cursor?: string) => Promise<Reply>;

  constructor(page: (cursor?: string) => Promise<Reply>) {
    this.page = page;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item> {
    let cursor: string | undefined;
    do {
      const { items, next } = await this.page(cursor);
      yield* items;
      cursor = next ?? undefined;
    } while (cursor);
  }

  /** Every item, or the first `most`. */
  async all(most = Number.POSITIVE_INFINITY): Promise<Item[]> {
    const items: Item[] = [];
    if (most <= 0) return items;
    for await (const item of this) if (items.push(item) >= most) break;
    return items;
  }
}

export interface RevisionOption {
  /** The revision that the write builds on; at any other it fails with 412. With 0, the write only creates. */
  ifRevision?: number;
}

interface PathArguments {
  name: [name: string];
  cluster: [cluster: string];
  id: [id: string];
  n: [revision: number];
  event: [id: number];
  purpose: [purpose: string];
}

type PathArgumentsOf<Path> = Path extends `${string}{${infer Key extends keyof PathArguments}}${infer Rest}`
  ? [...PathArguments[Key], ...PathArgumentsOf<Rest>]
  : [];

/** These bodies have a narrower type than their schemas, which also take such things as a selector as an object. */
interface NarrowedBodies {
  clusterDocument: Api.ClusterDocument;
  clusterPatch: JsonObject;
  IssuerRequest: Api.IssuerSpec;
  PlanRequest: Api.PlanRequest;
  PolicyRequest: Api.PolicySpec;
  ProfileRequest: Api.ProfileRequest;
  ValidationRequest: { cluster: Api.ClusterDocument; previous?: Api.ClusterDocument };
}

type Body<Name extends SchemaName> = Name extends keyof NarrowedBodies ? NarrowedBodies[Name] : z.input<Contract[Name]>;

type BodyArgument<Declared> = Declared extends { body: { schema: infer Name extends SchemaName } }
  ? Declared extends { body: { optional: true } }
    ? [body?: Body<Name>]
    : [body: Body<Name>]
  : [];

type OptionsArgument<Declared> = Declared extends { query: infer Name extends ShapeName }
  ? Declared extends { headers: 'preconditionHeaders' }
    ? [options?: Api.QueryOf<Contract[Name]> & RevisionOption]
    : object extends Api.QueryOf<Contract[Name]>
      ? [query?: Api.QueryOf<Contract[Name]>]
      : [query: Api.QueryOf<Contract[Name]>]
  : [];

type Result<Reply> = [Reply] extends [{ pageOf: infer Name extends SchemaName }]
  ? Listing<z.output<Contract[Name]>, DataOf<Reply> & Api.Page<z.output<Contract[Name]>>>
  : [DataOf<Reply>] extends [undefined]
    ? Promise<void>
    : Promise<DataOf<Reply>>;

type Method<Declared extends Operation> = (
  ...args: [...PathArgumentsOf<Declared['path']>, ...BodyArgument<Declared>, ...OptionsArgument<Declared>]
) => Result<Declared['replies'][keyof Declared['replies']]>;

type AllOperations = Operations & typeof PUBLIC_OPERATIONS;
export type Methods = { [Id in keyof AllOperations]: Method<AllOperations[Id]> };

export const ALL_OPERATIONS: Record<keyof Methods, Operation> = { ...OPERATIONS, ...PUBLIC_OPERATIONS };

const PLACEHOLDER = /\{\w+\}/g;
const DEFAULT_PAGE_SIZE = 500;

/** Fills the placeholders of an operation's path with the first of these arguments. */
export function filledPath({ path }: Operation, args: readonly unknown[]): string {
  let index = 0;
  return path.replace(PLACEHOLDER, () => {
    const step = String(args[index++]);
    // No escaping keeps these from naming another route.
    if (/^\.{0,2}$/.test(step)) throw new TypeError('A name cannot be empty, "." or ".."');
    return encodeURIComponent(step);
  });
}

function withPrecondition({ ifRevision, ...query }: RevisionOption): RequestParts {
  if (ifRevision === undefined) return { query };
  return { query, headers: ifRevision === 0 ? { 'if-none-match': '*' } : { 'if-match': `"${ifRevision}"` } };
}

/** Does what the operation's method does with these arguments. */
export function callOperation(connection: Connection, operation: Operation, args: readonly unknown[]): unknown {
  const { method, path, replies } = operation;
  const rest = args.slice(path.match(PLACEHOLDER)?.length ?? 0);
  const body = operation.body && (rest.shift() ?? (operation.body.optional && {}));
  const options = ((operation.query && rest.shift()) ?? {}) as RevisionOption & Api.Paging;
  const success = replies[200] ?? replies[201];

  async function request(parts: RequestParts): Promise<unknown> {
    const answer = await connection.send(method, filledPath(operation, args), { ...parts, body });
    if (!success || (replies[204] && answer.response.status === 204)) return undefined;
    return success.text ? answer.text : connection.parse(answer);
  }

  if (success?.pageOf) {
    const limit = options.limit ?? DEFAULT_PAGE_SIZE;
    return new Listing((cursor) => request({ query: { ...options, limit, cursor } }) as Promise<Api.Page<unknown>>);
  }
  return request(operation.headers === 'preconditionHeaders' ? withPrecondition(options) : { query: options });
}
