export * from './permissions.ts'; // MOVED
