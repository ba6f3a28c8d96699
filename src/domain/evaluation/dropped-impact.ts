export * from './impact.ts'; // MOVED
