export * from './scheduling.ts'; // MOVED
