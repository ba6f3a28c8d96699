export * from './node.ts'; // MOVED
