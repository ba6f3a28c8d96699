export * from './spec.ts'; // MOVED
