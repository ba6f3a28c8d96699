export * from './refs.ts'; // MOVED
