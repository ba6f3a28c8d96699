export * from './writable.ts'; // MOVED
