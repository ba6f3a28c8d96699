// Bundles of certificates. Go and OpenSSL look for a PEM block only at the start of a line, and ignore all other text.
import { X509Certificate } from 'node:crypto';

const BEGIN = '-----BEGIN CERTIFICATE-----';

/** Returns a message for the first certificate that does not start its line, unless it is commented out. */
export function unreadCertificate(pem: string): string | undefined {
  const lines = pem.split('\n');
  const index = lines.findIndex((line) => line.lastIndexOf(BEGIN) > 0 && !line.trimStart().startsWith('#'));
  if (index < 0) return undefined;
  return `The certificate at line ${index + 1} does not begin its line, so it is not read, and nothing that it signed is trusted. Start each of its lines in the first column.`;
}

/** Whether an entry of a ConfigMap is a bundle. Other files may indent a certificate for good reason. */
export const isPemBundle = (key: string, text: string): boolean =>
  /\.(?:crt|pem)$/.test(key) || text.trimStart().startsWith(BEGIN);

interface Certificate {
  subject: string;
  expires: Date;
}

/** A profile gives the same bundle to many clusters in a row, so the last result is kept. */
let last: { pem: string; blocks: (Certificate | string)[] } | undefined;

/** Returns each block of a bundle as a certificate, or as a message that says why it is not one. */
export function readCertificates(pem: string): (Certificate | string)[] {
  if (last?.pem !== pem) {
    const blocks = pem.split(/^(?=-----BEGIN )/m).filter((block) => block.startsWith('-----BEGIN '));
    last = { pem, blocks: blocks.map((block, i) => readBlock(block, i + 1)) };
  }
  return last.blocks;
}

function readBlock(block: string, place: number): Certificate | string {
  if (!block.startsWith(BEGIN)) {
    return `Block ${place} is not a certificate, and the operator takes nothing else. Remove it, above all if it is a key.`;
  }
  try {
    const { subject = '', validTo } = new X509Certificate(block);
    return { subject: subject.split('\n').at(-1) ?? '', expires: new Date(validTo) };
  } catch {
    return `Certificate ${place} cannot be read. Copy it again whole, with its line breaks.`;
  }
}
