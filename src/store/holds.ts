export { deleteHolds } from './clusters.ts'; // MOVED
export { findHolds } from './clusters.ts'; // MOVED
export { saveHold } from './clusters.ts'; // MOVED
