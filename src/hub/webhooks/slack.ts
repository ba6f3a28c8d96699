export * from './messages.ts'; // MOVED
