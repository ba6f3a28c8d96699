export * from './strips.ts'; // MOVED
