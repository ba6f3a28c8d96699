export { networkSummary } from './report.ts'; // MOVED
export { nodeSummary } from './report.ts'; // MOVED
export { hostsReport } from './report.ts'; // MOVED
