export * from './evaluate.ts'; // MOVED
