export * from './wording.ts'; // MOVED
