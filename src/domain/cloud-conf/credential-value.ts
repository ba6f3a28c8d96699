export * from './secrets.ts'; // MOVED
