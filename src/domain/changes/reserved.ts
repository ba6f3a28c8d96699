export * from './ranges.ts'; // MOVED
