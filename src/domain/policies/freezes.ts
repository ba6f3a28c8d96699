export * from './policy.ts'; // MOVED
