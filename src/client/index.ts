// What the package exports: the client, and the types and constants of all that it takes and gives.
export * from '../contract/constants.ts';
export type * from '../contract/index.ts';
export type { Condition } from '../contract/protocol.ts';
export type * from '../domain/cluster/document.ts';
export * from './client.ts';
export { type ClientOptions, HubError } from './connection.ts';
export type { Listing } from './methods.ts';
