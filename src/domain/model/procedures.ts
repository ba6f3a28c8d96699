export * from './verdict.ts'; // MOVED
