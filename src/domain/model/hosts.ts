export * from './nodes.ts'; // MOVED
