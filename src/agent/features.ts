export * from './status/report.ts'; // MOVED
