export * from './read.ts'; // MOVED
