export * from './caller.ts'; // MOVED
