export { CLUSTERS_PER_BATCH } from './cluster-rows.ts'; // MOVED
export { countThatFit } from './cluster-rows.ts'; // MOVED
export { inBatchesThatFit } from './cluster-rows.ts'; // MOVED
export { weigh } from './cluster-rows.ts'; // MOVED
