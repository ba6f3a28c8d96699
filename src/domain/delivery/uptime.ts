export { heartbeat } from './clock.ts'; // MOVED
export { reconnectedAt } from './clock.ts'; // MOVED
