import { describe } from 'vitest';
import { startHub } from '../support/hub.ts';
import { apiSuite } from './suite/index.ts';

describe('the API on Node with the embedded store', () => apiSuite(startHub));
