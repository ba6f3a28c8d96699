export * from './objects.ts'; // MOVED
