export { deleteClusters } from './cluster-rows.ts'; // MOVED
export { findClusters } from './cluster-rows.ts'; // MOVED
export { findObserved } from './reports.ts'; // MOVED
export { findStatuses } from './cluster-status.ts'; // MOVED
export { hasClusterMatching } from './cluster-rows.ts'; // MOVED
export { listLabels } from './cluster-rows.ts'; // MOVED
export { lockClusters } from './cluster-rows.ts'; // MOVED
export { namesMatchingAny } from './cluster-rows.ts'; // MOVED
export { type StoredStatus } from './cluster-status.ts'; // MOVED
