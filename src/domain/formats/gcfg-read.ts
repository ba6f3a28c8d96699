export * from './gcfg.ts'; // MOVED
