export * from './change.ts'; // MOVED
