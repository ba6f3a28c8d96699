export * from './transition.ts'; // MOVED
