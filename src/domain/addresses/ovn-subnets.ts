export { DEFAULT_SUBNETS } from './uses.ts'; // MOVED
export { OLD_MASQUERADE_SUBNETS } from './uses.ts'; // MOVED
export { USER_DEFINED_JOIN_SUBNETS } from './uses.ts'; // MOVED
