export { WAS_MOVED } from './member-summary.ts'; // MOVED
export { approvalsAskedFor } from './member-summary.ts'; // MOVED
export { findBatch } from './member-summary.ts'; // MOVED
