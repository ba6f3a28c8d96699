export * from './finding.ts'; // MOVED
