export * from './json.ts'; // MOVED
