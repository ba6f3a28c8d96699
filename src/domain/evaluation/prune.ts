export * from './adopt.ts'; // MOVED
