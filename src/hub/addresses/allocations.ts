export * from './pools.ts'; // MOVED
