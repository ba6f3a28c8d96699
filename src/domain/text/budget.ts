export * from './error.ts'; // MOVED
