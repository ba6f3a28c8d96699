export { CLUSTERS_PER_BATCH } from './clusters.ts'; // MOVED
export { countThatFit } from './clusters.ts'; // MOVED
export { inBatchesThatFit } from './clusters.ts'; // MOVED
export { weigh } from './clusters.ts'; // MOVED
