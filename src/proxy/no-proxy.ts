export * from './settings.ts'; // MOVED
