export * from './manifest.ts'; // MOVED
