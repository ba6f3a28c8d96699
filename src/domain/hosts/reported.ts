export { type ReportedNode } from './report.ts'; // MOVED
export { HOSTNAME_LABEL } from './report.ts'; // MOVED
export { reportedNodes } from './report.ts'; // MOVED
