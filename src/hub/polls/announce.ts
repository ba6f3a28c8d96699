export * from './poll.ts'; // MOVED
