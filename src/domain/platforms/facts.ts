export * from './traits.ts'; // MOVED
