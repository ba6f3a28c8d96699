export * from './snapshots.ts'; // MOVED
