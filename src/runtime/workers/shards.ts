export * from './socket-polls.ts'; // MOVED
