import { describeWith } from '../support/suite.ts';
import { apiSuite } from './suite/index.ts';
import { onPostgres } from './world.ts';

describeWith(['postgres'], 'the API on Node with Postgres', () => apiSuite(onPostgres()));
