export * from './ini.ts'; // MOVED
