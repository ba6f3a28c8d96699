export * from './claims.ts'; // MOVED
