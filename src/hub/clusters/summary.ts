export { countFleet } from './read.ts'; // MOVED
export { getFleetSummary } from './read.ts'; // MOVED
export { type ClusterCount } from './read.ts'; // MOVED
