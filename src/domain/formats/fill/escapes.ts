// Every way in which the hub escapes a value that it puts into other text. Filling a template uses these, and redaction
// looks for their results, so a new escape belongs in this table and is then hidden too.

import { goJson } from '../json.ts';
import { doubleQuoted } from '../yaml.ts';

export const ESCAPES = {
  /** Within double quotes, in JSON or YAML. */
  doubleQuoted: (value: string): string => doubleQuoted(value).slice(1, -1),
  /** Within single quotes, in YAML. */
  singleQuoted: (value: string): string => value.replaceAll("'", "''"),
  /** Within double quotes, in INI. */
  ini: (value: string): string => value.replace(/["\\]/g, '\\$&'),
  /** As `JSON.stringify` writes it, such as in a message that quotes the value. */
  json: (value: string): string => JSON.stringify(value).slice(1, -1),
  /** In a cloud config that OpenShift writes out again with Go's JSON encoder. */
  goJson: (value: string): string => goJson(value).slice(1, -1),
};

/** For the content of a node's file. That content may itself be JSON, YAML or INI, so this goes on top of `ESCAPES`. */
export const escapeForDataUrl = (text: string): string => encodeURIComponent(text.toWellFormed());
