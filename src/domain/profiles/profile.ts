export * from './compose.ts'; // MOVED
