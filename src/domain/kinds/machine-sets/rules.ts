export * from './check.ts'; // MOVED
