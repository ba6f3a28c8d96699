export * from './library.ts'; // MOVED
