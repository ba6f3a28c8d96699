export * from '../converge.ts'; // MOVED
