export * from './reported.ts'; // MOVED
