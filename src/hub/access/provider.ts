export * from './jwt.ts'; // MOVED
