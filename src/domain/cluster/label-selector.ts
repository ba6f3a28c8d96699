export * from './selector.ts'; // MOVED
