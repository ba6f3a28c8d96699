export * from '../walk.ts'; // MOVED
