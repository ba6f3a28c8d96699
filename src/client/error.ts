export * from './connection.ts'; // MOVED
