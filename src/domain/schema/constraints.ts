export * from './define.ts'; // MOVED
