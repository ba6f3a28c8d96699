export * from './policies.ts'; // MOVED
