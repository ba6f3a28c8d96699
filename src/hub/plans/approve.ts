export * from './plans.ts'; // MOVED
