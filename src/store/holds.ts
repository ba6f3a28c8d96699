export { deleteHolds } from './cluster-rows.ts'; // MOVED
export { findHolds } from './cluster-rows.ts'; // MOVED
export { saveHold } from './cluster-rows.ts'; // MOVED
