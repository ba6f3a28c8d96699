export { groupClustersOf } from './profiles.ts'; // MOVED
