export * from './listener.ts'; // MOVED
