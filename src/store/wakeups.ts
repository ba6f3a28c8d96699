export { HELD } from './delivery.ts'; // MOVED
export { markingMembersOf } from './delivery.ts'; // MOVED
export { wake } from './delivery.ts'; // MOVED
export { wakeAll } from './delivery.ts'; // MOVED
export { wakeRolloutsOf } from './delivery.ts'; // MOVED
