export { NODE_INPUTS } from './policy.ts'; // MOVED
export { MACHINE_CONFIGURATION } from './policy.ts'; // MOVED
