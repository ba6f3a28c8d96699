export { areasOutsidePools } from './pools.ts'; // MOVED
export { findPools } from './pools.ts'; // MOVED
export { groupClaims } from './pools.ts'; // MOVED
export { listDomains } from './pools.ts'; // MOVED
export { type ClaimGroup } from './pools.ts'; // MOVED
