export { clustersByRevision } from './progress.ts'; // MOVED
