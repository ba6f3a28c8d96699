// The contract is what the HTTP API takes and returns, as zod schemas. A schema and the type inferred from it share one
// name. operations/ says which method and path uses which schema.
export type { ClusterDocument } from '../domain/cluster/document.ts';
export { Allocation, Preview, ProfilePlan, ProfileSpec, RolloutPolicy } from '../domain/model/profiles.ts';
export { Provenance } from '../domain/model/provenance.ts';
export * from '../domain/model/verdict.ts';
export * from './access.ts';
export * from './addresses.ts';
export * from './agents.ts';
export * from './clusters.ts';
export * from './common.ts';
export * from './constants.ts';
export * from './documents.ts';
export * from './fleet.ts';
export * from './parameters.ts';
export * from './plans.ts';
export * from './policies.ts';
export * from './profiles.ts';
export * from './releases.ts';
export * from './rollouts.ts';
export * from './webhooks.ts';
