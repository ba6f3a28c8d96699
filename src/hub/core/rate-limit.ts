export * from './hub.ts'; // MOVED
