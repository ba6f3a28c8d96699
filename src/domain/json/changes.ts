export * from './diff.ts'; // MOVED
