export * from './kind.ts'; // MOVED
