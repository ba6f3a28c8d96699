export * from './shown.ts'; // MOVED
