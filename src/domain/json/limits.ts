export * from './value.ts'; // MOVED
